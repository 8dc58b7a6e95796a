#include "unicode_regex.h"

#include <pcre2.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>
#include <vector>

namespace millrace::apps {
namespace {

// The C library's letters and digits, which are GNU grep's.
const std::string kAlnum = R"(\p{Alphabetic}\p{Nd})";
const std::string kWord = "[" + kAlnum + "_]";

// The length of the escape, named class or byte that `text` starts with.
size_t TokenSize(std::string_view text, bool in_class) {
  const auto through = [&](std::string_view end) {
    const size_t at = text.find(end, 2);
    return at == std::string_view::npos ? text.size() : at + end.size();
  };
  if (in_class && text.starts_with("[:") && text.find(":]") != text.npos) {
    return through(":]");
  }
  if (text.starts_with(R"(\Q)")) return through(R"(\E)");
  return std::min<size_t>(text.starts_with('\\') ? 2 : 1, text.size());
}

// What PCRE2 needs in place of `token`; empty if RE2 reads it well. PCRE2's own
// idea of a word leaves out vowel signs, so that is spelled out.
std::string Widened(std::string_view token, bool in_class) {
  if (token == R"(\w)" || token == "[:word:]") {
    return in_class ? kAlnum + "_" : kWord;
  }
  if (token == R"(\W)" && !in_class) return "[^" + kAlnum + "_]";
  if (token == R"(\b)" || token == R"(\B)") {
    const std::string is = "(?=" + kWord + ")";
    const std::string is_not = "(?!" + kWord + ")";
    const bool edge = token == R"(\b)";
    return "(?:(?<=" + kWord + ")" + (edge ? is_not : is) + "|(?<!" + kWord +
           ")" + (edge ? is : is_not) + ")";
  }
  if (token == "[:alpha:]") return R"(\p{Alphabetic})";
  if (token == "[:alnum:]") return kAlnum;
  if (token == "[:punct:]") return R"(\p{P}\p{S})";
  const bool is_left_to_pcre =
      token == R"(\W)" || token == R"(\s)" || token == R"(\S)" ||
      (token.starts_with("[:") && token.find("digit") == token.npos);
  return is_left_to_pcre ? std::string(token) : "";
}

// Digits stay ASCII's, as they are for both RE2 and GNU grep.
std::string_view Narrowed(std::string_view token, bool in_class) {
  if (token == R"(\d)" || token == "[:digit:]")
    return in_class ? "0-9" : "[0-9]";
  return token == R"(\D)" && !in_class ? "[^0-9]" : token;
}

struct Translation {
  std::string wide;
  std::string loose;
  bool differs = false;
};

Translation Translate(std::string_view pattern) {
  Translation result;
  while (!pattern.empty()) {
    // One token, or a whole class in brackets. A first ] does not end that.
    const bool is_class = pattern.starts_with('[');
    size_t size = is_class ? (pattern.starts_with("[^") ? 2 : 1) : 0;
    result.wide += pattern.substr(0, size);
    bool differs = false;
    for (bool first = true, ended = false; !ended; first = false) {
      const std::string_view token =
          pattern.substr(size, TokenSize(pattern.substr(size), is_class));
      const std::string widened = Widened(token, is_class);
      differs |= !widened.empty();
      result.wide += widened.empty() ? Narrowed(token, is_class) : widened;
      size += token.size();
      ended = !is_class || size == pattern.size() || (token == "]" && !first);
    }
    result.loose += differs ? "(?:.?)" : pattern.substr(0, size);
    result.differs |= differs;
    pattern.remove_prefix(size);
  }
  return result;
}

std::string Explain(int error) {
  std::array<PCRE2_UCHAR, 256> text = {};
  pcre2_get_error_message(error, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<pcre2_code> Compile(const std::string& pattern, uint32_t options) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code = pcre2_compile(
      reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
      PCRE2_UTF | PCRE2_UCP | options, &error, &offset, nullptr);
  if (code == nullptr)
    throw std::invalid_argument("bad pattern: " + Explain(error));
  return {code, pcre2_code_free};
}

}  // namespace

struct UnicodeRegex::Compiled {
  Owned<pcre2_code> backtracking;
  Owned<pcre2_code> stepwise;
  Owned<pcre2_match_data> match = {pcre2_match_data_create(1, nullptr),
                                   pcre2_match_data_free};
  Owned<pcre2_match_context> limits = {pcre2_match_context_create(nullptr),
                                       pcre2_match_context_free};
  std::vector<int> workspace = std::vector<int>(64 << 10);
};

bool UnicodeRegex::IsNeededFor(std::string_view pattern) {
  return Translate(pattern).differs;
}

UnicodeRegex::UnicodeRegex(std::string_view pattern) {
  constexpr uint32_t kMostSteps = 100'000;
  Translation translation = Translate(pattern);
  loose_pattern_ = std::move(translation.loose);
  // The leading repeat lets one pass try every start.
  compiled_.reset(
      new Compiled{Compile(translation.wide, PCRE2_MATCH_INVALID_UTF),
                   Compile(".*(?:" + translation.wide + "\\E)",
                           PCRE2_ANCHORED | PCRE2_NO_AUTO_POSSESS)});
  pcre2_jit_compile(compiled_->backtracking.get(), PCRE2_JIT_COMPLETE);
  pcre2_set_match_limit(compiled_->limits.get(), kMostSteps);
}

UnicodeRegex::~UnicodeRegex() = default;

// Backtracking is fast as a rule, but can take exponential time. Where it gives
// up, the slow matcher that does not backtrack takes over.
bool UnicodeRegex::Matches(std::string_view line) {
  Compiled& regex = *compiled_;
  const auto* text = reinterpret_cast<PCRE2_SPTR>(line.data());
  int result = pcre2_match(regex.backtracking.get(), text, line.size(), 0, 0,
                           regex.match.get(), regex.limits.get());
  if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
    result = pcre2_dfa_match(regex.stepwise.get(), text, line.size(), 0,
                             PCRE2_DFA_SHORTEST, regex.match.get(), nullptr,
                             regex.workspace.data(), regex.workspace.size());
  }
  if (result >= 0 || result == PCRE2_ERROR_NOMATCH) return result >= 0;
  throw std::runtime_error("cannot match the pattern: " + Explain(result));
}

}  // namespace millrace::apps
