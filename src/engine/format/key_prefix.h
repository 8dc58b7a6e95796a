// The part of a key that decides its partition and its group.

#ifndef MILLRACE_ENGINE_FORMAT_KEY_PREFIX_H_
#define MILLRACE_ENGINE_FORMAT_KEY_PREFIX_H_

#include <cstdint>
#include <string_view>

#include "proto/job.pb.h"
#include "text/fields.h"

namespace millrace {

class PrefixRule {
 public:
  PrefixRule() = default;  // The whole key.
  explicit PrefixRule(const KeyPrefix& prefix)
      : fields_(prefix.fields()),
        bytes_(prefix.bytes()),
        separator_(static_cast<char>(prefix.separator())) {}

  std::string_view Of(std::string_view key) const { return Cut(key, 0); }

  // With its closing separator, so that prefixes sort as their keys do.
  std::string_view OrderedOf(std::string_view key) const { return Cut(key, 1); }

 private:
  std::string_view Cut(std::string_view key, size_t separator_bytes) const {
    if ((fields_ | bytes_) == 0) [[likely]] {
      return key;
    }
    if (fields_ == 0) return key.substr(0, bytes_);
    return key.substr(
        0, LeadingFields(key, separator_, fields_).size() + separator_bytes);
  }

  uint32_t fields_ = 0;
  uint32_t bytes_ = 0;
  char separator_ = 0;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_FORMAT_KEY_PREFIX_H_
