// Writes each distinct record once. The input need not be sorted.

#include <millrace/millrace.h>

namespace {

struct Uniq {
  // It drops the repeats early.
  static constexpr auto kCombiner = millrace::kMax;

  // The value is 1 for a line, and 0 for a binary record, which gets no
  // newline.
  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view record : chunk.Records()) {
      out.Emit(record, chunk.has_lines() ? 1 : 0);
    }
  }

  void Reduce(std::string_view record, millrace::Values& is_line,
              millrace::Output& out) {
    out.Raw(record);
    if (is_line.Sum() > 0) out.Line();
  }
};

}  // namespace

MILLRACE_PLUGIN(Uniq);
MILLRACE_SETTINGS();
