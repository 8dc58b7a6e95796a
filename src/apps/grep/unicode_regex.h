// Matches a pattern whose \b, \w, \s or named classes must know characters
// beyond ASCII, which RE2's do not.
//
// Each character of the line is put between two ASCII tags that give its class
// in the C library, and each part of the pattern is made to match such a
// triple. RE2's own \b then looks at the tags, and its time stays linear.

#ifndef MILLRACE_APPS_GREP_UNICODE_REGEX_H_
#define MILLRACE_APPS_GREP_UNICODE_REGEX_H_

#include <re2/re2.h>

#include <clocale>
#include <memory>
#include <string>
#include <string_view>

namespace millrace::apps {

class UnicodeRegex {
 public:
  // Null if RE2 alone reads `pattern`, which is valid, as GNU grep would.
  static std::unique_ptr<UnicodeRegex> IfNeededFor(std::string_view pattern);

  UnicodeRegex(const std::string& tagged_pattern, std::string loose_pattern);
  ~UnicodeRegex();

  bool Matches(std::string_view line);
  // A pattern for RE2 that matches every line that this does, and some more.
  const std::string& loose_pattern() const { return loose_pattern_; }

 private:
  char TagOf(char32_t c);

  const RE2 regex_;
  const std::string loose_pattern_;
  const locale_t locale_;
  std::string known_tags_;  // By code point; 0 until it is looked up.
  std::string tagged_line_;
};

}  // namespace millrace::apps

#endif  // MILLRACE_APPS_GREP_UNICODE_REGEX_H_
