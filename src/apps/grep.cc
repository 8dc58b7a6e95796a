// Writes the lines that match -D pattern=REGEX (RE2 syntax), in input order.
// Words and classes follow Unicode, as GNU grep's do in a UTF-8 locale.

#include <millrace/millrace.h>
#include <re2/filtered_re2.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "grep/unicode_regex.h"

namespace {

using millrace::apps::UnicodeRegex;

bool IsAscii(std::string_view text) {
  char bits = 0;
  for (const char byte : text) bits |= byte;
  return (bits & 0x80) == 0;
}

// Whether it is ASCII, with no flags and no characters given by number or name.
bool SpellsOutItsLetters(const std::string& pattern) {
  return IsAscii(pattern) && !RE2::PartialMatch(pattern, R"(\(\?|\\[0-9xpP])");
}

// Texts in lower case, of which every match holds at least one. Searching for
// them is much faster than running the pattern. Empty if there are none to use.
std::vector<std::string> FindClues(const std::string& pattern) {
  constexpr int kShortestClue = 2;
  constexpr size_t kMostClues = 32;
  re2::FilteredRE2 filter(kShortestClue);
  int id = 0;
  if (filter.Add(pattern, RE2::Quiet, &id) != RE2::NoError) return {};
  std::vector<std::string> atoms;
  filter.Compile(&atoms);

  std::vector<int> unused;
  const auto may_match_with_unused = [&] {
    std::vector<int> patterns;
    filter.AllPotentials(unused, &patterns);
    return !patterns.empty();
  };
  if (may_match_with_unused()) return {};
  std::vector<int> order(atoms.size());
  for (size_t i = 0; i < atoms.size(); ++i) order[i] = static_cast<int>(i);
  std::ranges::sort(order, {}, [&](int i) { return atoms[i].size(); });
  std::vector<std::string> clues;
  for (const int atom : order) {
    unused.push_back(atom);
    if (!may_match_with_unused()) continue;
    unused.pop_back();
    if (!IsAscii(atoms[atom]) || clues.size() == kMostClues) return {};
    clues.push_back(atoms[atom]);
  }
  // The Kelvin sign and the long s are other cases of k and s.
  if (!SpellsOutItsLetters(pattern))
    clues.insert(clues.end(), {"\u212A", "\u017F"});
  return clues;
}

// In whole blocks, which the compiler vectorises. A chunk is padded for that.
std::string_view ToLower(std::string_view chunk, std::string& lower) {
  std::array<uint8_t, MR_PADDING> block;
  lower.resize(std::max(lower.size(), chunk.size() + block.size()));
  for (size_t at = 0; at < chunk.size(); at += block.size()) {
    std::memcpy(block.data(), &chunk[at], block.size());
    for (uint8_t& c : block) c += static_cast<uint8_t>(c - 'A') < 26 ? 32 : 0;
    std::memcpy(&lower[at], block.data(), block.size());
  }
  return {lower.data(), chunk.size()};
}

class Grep {
 public:
  Grep() {
    if (!regex_.ok())
      throw std::invalid_argument("bad pattern: " + regex_.error());
    if (pattern_.find('\n') != std::string::npos) {
      throw std::invalid_argument("a pattern cannot hold a newline");
    }
    unicode_ = UnicodeRegex::IfNeededFor(pattern_);
    clues_ = is_plain_
                 ? std::vector{pattern_}
                 : FindClues(unicode_ ? unicode_->loose_pattern() : pattern_);
    if (clues_.empty()) clues_.emplace_back();  // Found on every line.
  }

  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    const std::string_view text = chunk.text();
    const std::string_view searched =
        needs_lower_ ? ToLower(text, lower_) : text;
    found_.clear();
    for (const std::string& clue : clues_) {
      found_.push_back(millrace::Find(searched, clue));
    }
    for (size_t at = 0; (at = std::ranges::min(found_)) < text.size();) {
      const size_t start = at == 0 ? 0 : text.rfind('\n', at - 1) + 1;
      const auto [line, rest] = millrace::Cut(text.substr(start), '\n');
      if (is_plain_ || Matches(line)) out.Emit(line);
      const size_t next = text.size() - rest.size();
      for (size_t i = 0; i < clues_.size(); ++i) {
        if (found_[i] >= next) continue;
        found_[i] = next + millrace::Find(searched.substr(next), clues_[i]);
      }
    }
  }

 private:
  bool Matches(std::string_view line) {
    if (unicode_ && !IsAscii(line)) return unicode_->Matches(line);
    const re2::StringPiece piece(line.data(), line.size());
    if (RE2::PartialMatch(piece, regex_)) return true;
    // Nothing matches a byte that is not UTF-8, so such a line is tried as
    // bytes.
    return !IsAscii(line) && !RE2::FullMatch(piece, utf8_text_) &&
           byte_regex_.ok() && RE2::PartialMatch(piece, byte_regex_);
  }

  static RE2::Options AsBytes() {
    RE2::Options options(RE2::Latin1);
    options.set_log_errors(false);
    return options;
  }

  const std::string pattern_ = millrace::Setting("pattern");
  const bool is_plain_ =
      pattern_.find_first_of("\\.+*?()[]{}^$|") == std::string::npos;
  const bool needs_lower_ =
      !is_plain_ &&
      (!SpellsOutItsLetters(pattern_) || RE2::PartialMatch(pattern_, "[A-Z]"));
  const RE2 regex_{pattern_, RE2::Quiet};
  const RE2 byte_regex_{pattern_, AsBytes()};
  const RE2 utf8_text_{".*"};
  std::unique_ptr<UnicodeRegex> unicode_;
  std::vector<std::string> clues_;
  std::vector<size_t> found_;  // Where each clue next is.
  std::string lower_;
};

}  // namespace

MILLRACE_PLUGIN(Grep);
MILLRACE_HELP("Writes the lines that match a regular expression.");
MILLRACE_SETTINGS({"pattern", "the regular expression to look for"});
