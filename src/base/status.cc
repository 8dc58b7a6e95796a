#include "base/status.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <cerrno>
#include <system_error>

namespace millrace {

absl::Status ErrnoError(std::string_view action, std::string_view path) {
  const int error = errno;
  return {error == ENOENT ? absl::StatusCode::kNotFound
                          : absl::StatusCode::kUnavailable,
          fmt::format("cannot {} {}: {}", action, path,
                      std::generic_category().message(error))};
}

absl::Status WithContext(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return {status.code(), fmt::format("{}: {}", context, MessageOf(status))};
}

absl::Status BadInput(std::string_view name, std::string_view problem) {
  return absl::InvalidArgumentError(fmt::format("{}: {}", name, problem));
}

}  // namespace millrace
