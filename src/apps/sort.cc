// Sorts records in byte order: `cat mr-out-*` is sorted.

#include <millrace/millrace.h>

namespace {

struct Sort {
  static constexpr bool kTotalOrder = true;

  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view record : chunk.Records()) out.Emit(record);
  }

  void Reduce(std::string_view record, millrace::Values& copies,
              millrace::Output& out) {
    for (auto left = copies.Count(); left > 0; --left) out.Line(record);
  }
};

}  // namespace

MILLRACE_PLUGIN(Sort);
