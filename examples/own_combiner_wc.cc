// Word count with a combiner of its own, in place of the built-in sum.

#include <millrace/millrace.h>

struct WordCount {
  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view word : chunk.Words()) out.Emit(word, 1);
  }

  void Combine(std::string_view word, millrace::Values& counts,
               millrace::Emitter& out) {
    out.Emit(word, counts.Sum());
  }

  void Reduce(std::string_view word, millrace::Values& counts,
              millrace::Output& out) {
    out.Write(word, counts.Sum());
  }
};

MILLRACE_PLUGIN(WordCount);
