// Numbers and plain structs at any address.

#ifndef MILLRACE_BASE_UNALIGNED_H_
#define MILLRACE_BASE_UNALIGNED_H_

#include <cstring>

namespace millrace {

template <typename Plain>
Plain Load(const char* at) {
  Plain value;
  std::memcpy(&value, at, sizeof(value));
  return value;
}

template <typename Plain>
void Store(char* at, Plain value) {
  std::memcpy(at, &value, sizeof(value));
}

}  // namespace millrace

#endif  // MILLRACE_BASE_UNALIGNED_H_
