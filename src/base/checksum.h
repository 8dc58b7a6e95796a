// The checksum of stored data: XXH3, with the widest vectors of this processor.

#ifndef MILLRACE_BASE_CHECKSUM_H_
#define MILLRACE_BASE_CHECKSUM_H_

#include <cstdint>
#include <memory>
#include <string_view>

namespace millrace {

uint64_t Checksum(std::string_view bytes, uint64_t seed = 0);

// Checksum, of bytes that come in parts.
class RunningChecksum {
 public:
  RunningChecksum();
  ~RunningChecksum();

  void Add(std::string_view bytes);
  uint64_t value() const;

 private:
  struct State;
  const std::unique_ptr<State> state_;
};

}  // namespace millrace

#endif  // MILLRACE_BASE_CHECKSUM_H_
