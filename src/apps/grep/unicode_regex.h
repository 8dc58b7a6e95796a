// Matches a pattern whose \b, \w, \s or named classes must know letters beyond
// ASCII. RE2's cannot, so this uses PCRE2.

#ifndef MILLRACE_APPS_GREP_UNICODE_REGEX_H_
#define MILLRACE_APPS_GREP_UNICODE_REGEX_H_

#include <memory>
#include <string>
#include <string_view>

namespace millrace::apps {

class UnicodeRegex {
 public:
  static bool IsNeededFor(std::string_view pattern);

  // `pattern` is valid for RE2. Throws if it is not for PCRE2.
  explicit UnicodeRegex(std::string_view pattern);
  ~UnicodeRegex();

  bool Matches(std::string_view line);
  // A pattern for RE2 that matches every line that this does, and some more.
  const std::string& loose_pattern() const { return loose_pattern_; }

 private:
  struct Compiled;

  std::string loose_pattern_;
  std::unique_ptr<Compiled> compiled_;
};

}  // namespace millrace::apps

#endif  // MILLRACE_APPS_GREP_UNICODE_REGEX_H_
