// A job as a client submits it and as the queue file stores it.

#ifndef MILLRACE_GEARMAN_PROTOCOL_SUBMISSION_H_
#define MILLRACE_GEARMAN_PROTOCOL_SUBMISSION_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace millrace::gearman {

// The values are stored in queue files.
enum Priority : uint8_t { kHigh = 0, kNormal = 1, kLow = 2 };
inline constexpr size_t kPriorities = 3;

struct Submission {
  std::string_view function;
  std::string_view unique;
  std::string_view reducer;
  std::string_view payload;
  Priority priority = kNormal;
  uint64_t not_before = 0;  // Unix seconds.
};

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_PROTOCOL_SUBMISSION_H_
