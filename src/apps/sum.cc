// Totals `key<TAB>integer` lines as `key<TAB>total`. Skips blank lines.

#include <millrace/millrace.h>

#include <stdexcept>
#include <string>

namespace {

std::string_view Trim(std::string_view text) {
  const size_t start = text.find_first_not_of(" \t");
  if (start == std::string_view::npos) return {};
  return text.substr(start, text.find_last_not_of(" \t") + 1 - start);
}

struct Sum {
  static constexpr auto kCombiner = millrace::kSum;

  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view line : chunk.Lines()) {
      const auto [key, field] = millrace::Cut(line, '\t');
      auto number = millrace::ParseInteger(field);
      if (!number) {
        if (Trim(line).empty()) continue;
        number = millrace::ParseInteger(Trim(field));
      }
      if (!number) {
        throw std::invalid_argument(
            "expected a key, a tab and a 64-bit integer, but the line is \"" +
            std::string(line.substr(0, 100)) + "\"");
      }
      out.Emit(key, *number);
    }
  }

  void Reduce(std::string_view key, millrace::Values& numbers,
              millrace::Output& out) {
    out.Line(key, '\t', numbers.Sum());
  }
};

}  // namespace

MILLRACE_PLUGIN(Sum);
