// Joins two inputs on their first tab-separated field. For each pair of lines
// with the same key it writes the left line, then the rest of the right one.
// The left lines of one key are held in memory, so name the smaller input
// first.

#include <millrace/millrace.h>

#include <string>

namespace {

class Join {
 public:
  static constexpr uint32_t kInputs = 2;

  // A value is the rest of its line. That starts with a tab or is empty, so a
  // left one can be told by another first byte.
  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    const bool left = chunk.input() == 0;
    for (const std::string_view line : chunk.Lines()) {
      if (line.empty()) continue;
      const std::string_view key = millrace::Cut(line, '\t').first;
      const std::string_view rest = line.substr(key.size());
      if (left) {
        out.Emit(key, marked_.assign(1, kLeftMark).append(rest));
      } else {
        out.Emit(key, rest);
      }
    }
  }

  // Values come in input order, so all the left ones come first.
  void Reduce(std::string_view key, millrace::Values& rests,
              millrace::Output& out) {
    lefts_.clear();
    for (const std::string_view rest : rests) {
      if (rest.starts_with(kLeftMark)) {
        lefts_.append(rest.substr(1)).push_back('\n');
        continue;
      }
      for (std::string_view lefts = lefts_; !lefts.empty();) {
        const auto [left, others] = millrace::Cut(lefts, '\n');
        out.Line(key, left, rest);
        lefts = others;
      }
    }
  }

 private:
  static constexpr char kLeftMark = '<';

  std::string marked_;
  std::string lefts_;
};

}  // namespace

MILLRACE_PLUGIN(Join);
MILLRACE_SETTINGS();
