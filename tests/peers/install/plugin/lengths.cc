// Counts words by their length in bytes.

#include <millrace/millrace.h>

struct Lengths {
  static constexpr millrace::Combiner kCombiner = millrace::kSum;

  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view word : chunk.Words()) {
      out.Emit(std::to_string(word.size()), 1);
    }
  }

  void Reduce(std::string_view length, millrace::Values& counts,
              millrace::Output& out) {
    out.Write(length, counts.Sum());
  }
};

MILLRACE_PLUGIN(Lengths);
