// Counts words: `word count`.

#include <millrace/millrace.h>

namespace {

struct WordCount {
  static constexpr auto kCombiner = millrace::kSum;

  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view word : chunk.Words()) out.Emit(word, 1);
  }

  void Reduce(std::string_view word, millrace::Values& counts,
              millrace::Output& out) {
    out.Write(word, counts.Sum());
  }
};

}  // namespace

MILLRACE_PLUGIN(WordCount);
MILLRACE_HELP("Counts the words of text.");
MILLRACE_SETTINGS();
