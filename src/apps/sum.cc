// Totals `key<TAB>number` lines as `key<TAB>total`. Skips blank lines.

#include <millrace/millrace.h>

#include <stdexcept>
#include <string>

namespace {

struct Sum {
  static constexpr auto kCombiner = millrace::kSum;

  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view line : chunk.Lines()) {
      const auto [key, field] = millrace::Cut(line, '\t');
      if (const auto number = millrace::ParseInteger(field)) {
        out.Emit(key, *number);
      } else {
        MapUnusual(line, out);
      }
    }
  }

  // Out of line, so that it takes no registers from the loop.
  __attribute__((noinline)) static void MapUnusual(std::string_view line,
                                                   millrace::Emitter& out) {
    const auto [key, field] = millrace::Cut(line, '\t');
    if (millrace::Decimal::Parse(field)) return out.Emit(key, field);
    if (line.find_first_not_of(" \t") == std::string_view::npos) return;
    throw std::invalid_argument(
        "expected a key, a tab and a number, but the line is \"" +
        std::string(line.substr(0, 100)) + "\"");
  }

  void Reduce(std::string_view key, millrace::Values& numbers,
              millrace::Output& out) {
    out.Line(key, '\t', numbers.Total());
  }
};

}  // namespace

MILLRACE_PLUGIN(Sum);
MILLRACE_HELP("Totals the numbers of KEY<TAB>NUMBER lines, exactly.");
MILLRACE_SETTINGS();
