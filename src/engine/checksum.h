// The checksum of scratch files.

#ifndef MILLRACE_ENGINE_CHECKSUM_H_
#define MILLRACE_ENGINE_CHECKSUM_H_

#include <cstdint>
#include <string_view>

namespace millrace {

uint64_t Checksum(std::string_view bytes, uint64_t seed);

}  // namespace millrace

#endif  // MILLRACE_ENGINE_CHECKSUM_H_
