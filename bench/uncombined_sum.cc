// The sum app without its combiner, so that every value has to reach Reduce.

#include <millrace/millrace.h>

struct UncombinedSum {
  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view line : chunk.Lines()) {
      const auto [key, amount] = millrace::Cut(line, '\t');
      out.Emit(key, amount);
    }
  }

  void Reduce(std::string_view key, millrace::Values& amounts,
              millrace::Output& out) {
    out.Line(key, '\t', amounts.Sum());
  }
};

MILLRACE_PLUGIN(UncombinedSum);
