// An order in the style of sort(1), as an encoding whose byte order it is.

#ifndef MILLRACE_PROGRAM_COMMAND_COMMAND_ORDER_H_
#define MILLRACE_PROGRAM_COMMAND_COMMAND_ORDER_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace millrace {

// One -k option. Fields and bytes count from 1.
struct SortKey {
  uint32_t first_field = 1;
  uint32_t first_byte = 1;
  uint32_t last_field = 0;  // 0: to the end of the key.
  uint32_t last_byte = 0;   // 0: to the end of the field.
  bool numeric = false;
  bool reverse = false;
};

// Takes -kF[.C][,F[.C]], with the flags n, g and r, and also -n, -g and -r for
// the keys without flags.
absl::StatusOr<std::vector<SortKey>> ParseSortOrder(const std::string& text);

// Appends each of the sort keys of `key` with a NUL after it, and then `key`
// itself, which breaks ties. No sort key holds a NUL.
void AppendEncodedKey(std::span<const SortKey> order, char separator,
                      std::string_view key, std::string& out);

// The key that AppendEncodedKey was given.
std::string_view DecodeKey(std::span<const SortKey> order,
                           std::string_view encoded);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_COMMAND_COMMAND_ORDER_H_
