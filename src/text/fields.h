// Fields that end in a separator byte.

#ifndef MILLRACE_TEXT_FIELDS_H_
#define MILLRACE_TEXT_FIELDS_H_

#include <cstdint>
#include <string_view>

namespace millrace {

// The first `count` fields of `text`, or all of it if it has no more. `count`
// is at least 1.
inline std::string_view LeadingFields(std::string_view text, char separator,
                                      uint32_t count) {
  size_t end = text.find(separator);
  while (--count > 0 && end != std::string_view::npos) {
    end = text.find(separator, end + 1);
  }
  return text.substr(0, end);
}

}  // namespace millrace

#endif  // MILLRACE_TEXT_FIELDS_H_
