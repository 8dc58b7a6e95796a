// Making and passing on absl::Status. The code says whose fault an error is:
//   kInvalidArgument  the user's input or options; trying again cannot help
//   kAborted          the user's code
//   kDataLoss         a damaged file of our own
//   kCancelled        nobody's
//   any other         the machine's, such as a full disk

#ifndef MILLRACE_BASE_STATUS_H_
#define MILLRACE_BASE_STATUS_H_

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define MR_RETURN_IF_ERROR(expression)                          \
  do {                                                          \
    if (absl::Status mr_status = (expression); !mr_status.ok()) \
      return mr_status;                                         \
  } while (false)

#define MR_JOIN_TOKENS(a, b) a##b
#define MR_JOIN(a, b) MR_JOIN_TOKENS(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define MR_ASSIGN_OR_RETURN(target, expression)      \
  auto MR_JOIN(mr_result_, __LINE__) = (expression); \
  if (!MR_JOIN(mr_result_, __LINE__).ok())           \
    return MR_JOIN(mr_result_, __LINE__).status();   \
  target = *std::move(MR_JOIN(mr_result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace millrace {

// "cannot ACTION PATH: " and the text of errno; kNotFound for ENOENT.
absl::Status ErrnoError(std::string_view action, std::string_view path);

// `status` with "CONTEXT: " before its message.
absl::Status WithContext(const absl::Status& status, std::string_view context);

inline std::string MessageOf(const absl::Status& status) {
  return std::string(status.message());
}

// kInvalidArgument, with the message "NAME: PROBLEM".
absl::Status BadInput(std::string_view name, std::string_view problem);

}  // namespace millrace

#endif  // MILLRACE_BASE_STATUS_H_
