// Writes each distinct record once. The input need not be sorted.

#include <millrace/millrace.h>

namespace {

struct Uniq {
  // Any combiner will do: it drops the repeats early.
  static constexpr auto kCombiner = millrace::kMax;

  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view record : chunk.Records()) out.Emit(record, 0);
  }

  void Reduce(std::string_view record, millrace::Values& /*zeros*/,
              millrace::Output& out) {
    out.Line(record);
  }
};

}  // namespace

MILLRACE_PLUGIN(Uniq);
