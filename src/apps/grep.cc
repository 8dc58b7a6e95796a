// Writes the lines that match -D pattern=REGEX (RE2 syntax), in input order.

#include <millrace/millrace.h>
#include <re2/re2.h>

#include <stdexcept>
#include <string>

namespace {

// Text that every match holds: the pattern's longest run of plain characters
// before its first group, class or escape. Searching for that is much faster
// than running the pattern. It may be empty.
std::string RequiredText(std::string_view pattern) {
  if (pattern.find('|') != std::string_view::npos) return {};
  std::string longest;
  std::string run;
  for (const char c : pattern) {
    if (std::string_view("\\.+*?()[]{}^$").find(c) == std::string_view::npos) {
      run += c;
      continue;
    }
    // A repeat may make the character before it optional, as may one that
    // follows flags or an empty quotation.
    if (c != '.' && c != '[' && c != '$' && c != '^') {
      while (!run.empty() && (run.back() & 0xC0) == 0x80) run.pop_back();
      if (!run.empty()) run.pop_back();
    }
    if (run.size() > longest.size()) longest = run;
    run.clear();
    if (c == '\\' || c == '(' || c == '[' || c == '{') break;
  }
  return run.size() > longest.size() ? run : longest;
}

class Grep {
 public:
  Grep()
      : regex_(millrace::Setting("pattern"), RE2::Quiet),
        required_(RequiredText(regex_.pattern())) {
    if (!regex_.ok())
      throw std::invalid_argument("bad pattern: " + regex_.error());
    if (regex_.pattern().find('\n') != std::string::npos) {
      throw std::invalid_argument("a pattern cannot hold a newline");
    }
  }

  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (std::string_view text = chunk.text(); !text.empty();) {
      const size_t found = millrace::Find(text, required_);
      if (found == text.size()) return;
      if (found > 0) text.remove_prefix(text.rfind('\n', found) + 1);
      const auto [line, rest] = millrace::Cut(text, '\n');
      if (Matches({line.data(), line.size()})) out.Emit(line);
      text = rest;
    }
  }

 private:
  bool Matches(re2::StringPiece line) const {
    if (required_.size() == regex_.pattern().size()) return true;
    if (RE2::PartialMatch(line, regex_)) return true;
    // Nothing matches a byte that is not UTF-8, so such a line is tried as
    // bytes.
    char bits = 0;
    for (const char byte : line) bits |= byte;
    return (bits & 0x80) != 0 && !RE2::FullMatch(line, utf8_text_) &&
           byte_regex_.ok() && RE2::PartialMatch(line, byte_regex_);
  }

  static RE2::Options AsBytes() {
    RE2::Options options(RE2::Latin1);
    options.set_log_errors(false);
    return options;
  }

  const RE2 regex_;
  const RE2 byte_regex_{regex_.pattern(), AsBytes()};
  const RE2 utf8_text_{".*"};
  const std::string required_;
};

}  // namespace

MILLRACE_PLUGIN(Grep);
