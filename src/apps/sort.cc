// Sorts records in byte order: `cat mr-out-*` is sorted.

#include <millrace/millrace.h>

namespace {

struct Sort {
  static constexpr bool kTotalOrder = true;

  // The value is what must follow the record: binary ones get no newline.
  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view record : chunk.Records()) {
      out.Emit(record, {record.end(), chunk.has_lines() ? 1U : 0U});
    }
  }

  void Reduce(std::string_view record, millrace::Values& endings,
              millrace::Output& out) {
    for (const std::string_view ending : endings) out.Raw(record, ending);
  }
};

}  // namespace

MILLRACE_PLUGIN(Sort);
MILLRACE_SETTINGS();
