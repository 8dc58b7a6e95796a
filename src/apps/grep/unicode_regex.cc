#include "unicode_regex.h"

#include <unicode/utf8.h>

#include <algorithm>
#include <cwctype>
#include <optional>
#include <stdexcept>
#include <utility>

namespace millrace::apps {
namespace {

// ASCII digit, underscore, upper case, lower case, other letter or digit,
// blank, other space, punctuation, and the rest. The first five are RE2's \w.
constexpr std::string_view kTags = "0_Aao \v!~";
// Any one triple.
constexpr std::string_view kAny = "(?:...)";

std::string TagsOtherThan(std::string_view tags) {
  std::string others(kTags);
  std::erase_if(others, [&](char tag) { return tags.find(tag) != tags.npos; });
  return others;
}

// The tags of a class that has a name, such as \w or [:^alpha:].
std::optional<std::string> TagsOf(std::string_view token) {
  constexpr std::pair<std::string_view, std::string_view> kClasses[] = {
      {R"(\w)", "0_Aao"},   {R"(\W)", " \v!~"}, {R"(\s)", " \v"},
      {R"(\S)", "0_Aao!~"}, {"word", "0_Aao"},  {"alnum", "0Aao"},
      {"alpha", "Aao"},     {"upper", "A"},     {"lower", "a"},
      {"space", " \v"},     {"blank", " "},     {"punct", "_!"},
      {"graph", "0_Aao!"}};
  const bool negated = token.starts_with("[:^");
  if (token.starts_with("[:"))
    token = token.substr(negated ? 3 : 2, token.size() - (negated ? 5 : 4));
  for (const auto& [name, tags] : kClasses) {
    if (token == name) return negated ? TagsOtherThan(tags) : std::string(tags);
  }
  return std::nullopt;
}

class Translator {
 public:
  explicit Translator(std::string_view pattern) : rest_(pattern) {
    while (!rest_.empty()) TakePart();
  }

  // It starts with whole triples, so that a match cannot start within one.
  std::string tagged() const {
    return "^" + std::string(kAny) + "*(?:" + tagged_ + ")";
  }
  const std::string& loose() const { return loose_; }
  bool differs() const { return differs_; }

 private:
  // Empty unless what is left starts with a match of `token`.
  std::string Take(const RE2& token) {
    re2::StringPiece after(rest_.data(), rest_.size());
    if (!RE2::Consume(&after, token)) return "";
    const std::string_view taken = rest_.substr(0, rest_.size() - after.size());
    rest_.remove_prefix(taken.size());
    return std::string(taken);
  }

  // A character as it is written, or an escape that stands for a class.
  std::string TakeCharacter() {
    static const RE2 kCharacter(
        R"(\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\[0-7]{1,3}|\\?(?s:.))");
    return Take(kCharacter);
  }

  void TakePart() {
    static const RE2 kSyntax(
        R"(\(\?P?<\w+>|\(\?[a-zA-Z-]*[:)]|[()|*+?^$]|\{\d+(,\d*)?\}|\\[Az])");
    static const RE2 kBoundary(R"(\\[bB])");
    static const RE2 kQuoteMark(R"(\\[QE])");
    const std::string_view before = rest_;
    std::string part;
    bool needs_tags = false;
    if (quoting_ ? rest_.starts_with(R"(\E)") : rest_.starts_with(R"(\Q)")) {
      quoting_ = Take(kQuoteMark) == R"(\Q)";
    } else if (quoting_) {
      static const RE2 kOne("(?s:.)");
      part = "(?:." + RE2::QuoteMeta(Take(kOne)) + ".)";
    } else if (part = Take(kSyntax); !part.empty()) {
      // It means the same for triples.
    } else if (part = Take(kBoundary); !part.empty()) {
      needs_tags = true;
    } else if (rest_.starts_with('[')) {
      part = TakeClass(needs_tags);
    } else {
      const std::string character = TakeCharacter();
      const std::optional<std::string> tags = TagsOf(character);
      needs_tags = tags.has_value();
      part = tags ? "(?:[" + *tags + "]..)" : "(?:." + character + ".)";
    }
    tagged_ += part;
    loose_ +=
        needs_tags ? "(?:.?)" : before.substr(0, before.size() - rest_.size());
    differs_ |= needs_tags;
  }

  // The named classes in the brackets test the tag, and the rest the character.
  std::string TakeClass(bool& needs_tags) {
    static const RE2 kOpening(R"(\[\^?)");
    static const RE2 kNamed(R"(\[:\^?[a-z]+:\])");
    const bool negated = Take(kOpening).size() == 2;
    std::string tags;
    std::string members;
    for (bool first = true, after_name = false; !rest_.empty(); first = false) {
      std::string token = Take(kNamed);
      if (token.empty()) token = TakeCharacter();
      if (token == "]" && !first) break;
      const std::optional<std::string> named = TagsOf(token);
      // Without the name before them, these would mean something else.
      if (std::exchange(after_name, named.has_value()) &&
          (token == "-" || token == "^"))
        members += '\\';
      (named ? tags : members) += named.value_or(token);
    }
    needs_tags = !tags.empty();
    if (negated) {
      return "(?:" + (tags.empty() ? "." : "[^" + tags + "]") +
             (members.empty() ? "." : "[^" + members + "]") + ".)";
    }
    if (tags.empty()) return "(?:.[" + members + "].)";
    return "(?:[" + tags + "].." +
           (members.empty() ? "" : "|.[" + members + "].") + ")";
  }

  std::string_view rest_;
  std::string tagged_;
  std::string loose_;
  bool differs_ = false;
  bool quoting_ = false;  // Between \Q and \E.
};

RE2::Options WithRoomForTriples() {
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(8 * options.max_mem());
  return options;
}

}  // namespace

std::unique_ptr<UnicodeRegex> UnicodeRegex::IfNeededFor(
    std::string_view pattern) {
  if (pattern.find_first_of("\\[") == std::string_view::npos) return nullptr;
  const Translator translator(pattern);
  if (!translator.differs()) return nullptr;
  auto regex =
      std::make_unique<UnicodeRegex>(translator.tagged(), translator.loose());
  if (!regex->regex_.ok())
    throw std::invalid_argument("bad pattern: " + regex->regex_.error());
  if (regex->locale_ == nullptr)
    throw std::runtime_error("the pattern needs the locale C.UTF-8");
  return regex;
}

UnicodeRegex::UnicodeRegex(const std::string& tagged_pattern,
                           std::string loose_pattern)
    : regex_(tagged_pattern, WithRoomForTriples()),
      loose_pattern_(std::move(loose_pattern)),
      locale_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)) {}

UnicodeRegex::~UnicodeRegex() {
  if (locale_ != nullptr) freelocale(locale_);
}

char UnicodeRegex::TagOf(char32_t c) {
  if (c >= known_tags_.size()) known_tags_.resize(c + 1);
  char& tag = known_tags_[c];
  if (tag != 0) return tag;
  if (c >= '0' && c <= '9') return tag = '0';
  if (c == '_') return tag = '_';
  if (iswalnum_l(c, locale_) != 0) {
    return tag = iswupper_l(c, locale_) != 0   ? 'A'
                 : iswlower_l(c, locale_) != 0 ? 'a'
                                               : 'o';
  }
  if (iswspace_l(c, locale_) != 0)
    return tag = iswblank_l(c, locale_) != 0 ? ' ' : '\v';
  return tag = iswpunct_l(c, locale_) != 0 ? '!' : '~';
}

bool UnicodeRegex::Matches(std::string_view line) {
  constexpr std::string_view kInvalidByte = "~\uFFFD~";
  tagged_line_.clear();
  for (size_t end = 0; end < line.size();) {
    const size_t start = end;
    UChar32 c = 0;
    U8_NEXT(reinterpret_cast<const uint8_t*>(line.data()), end, line.size(), c);
    if (c < 0) {
      tagged_line_ += kInvalidByte;
      continue;
    }
    const char tag = TagOf(c);
    tagged_line_ += tag;
    for (size_t i = start; i < end; ++i) tagged_line_ += line[i];
    tagged_line_ += tag;
  }
  return RE2::PartialMatch(tagged_line_, regex_);
}

}  // namespace millrace::apps
