// The checksummed log that both a job's journal and Gearman's queue are: a line
// with the format's name and version, and then frames, each a header and a
// body.

#ifndef MILLRACE_STORE_LOG_FILE_H_
#define MILLRACE_STORE_LOG_FILE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/file.h"

namespace millrace {

inline constexpr size_t kFrameHeaderBytes = 24;

// What goes before `body` in a frame that starts at `offset` of its file.
std::string FrameHeader(std::string_view body, uint64_t offset);

// The body of the frame at `offset`, if an intact one is there.
std::optional<std::string_view> FrameAt(std::string_view log, size_t offset);

// `name` ends in a space.
std::string FirstLineOfLog(std::string_view name, uint64_t version);
// Empty unless `log` starts with a whole line for `name`.
std::optional<uint64_t> VersionOfLog(std::string_view log,
                                     std::string_view name);

// Opens a log to be continued after its first `intact_bytes`; 0 may make it.
absl::StatusOr<File> ContinueLog(const std::string& path,
                                 uint64_t intact_bytes);

}  // namespace millrace

#endif  // MILLRACE_STORE_LOG_FILE_H_
