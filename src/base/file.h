// An owned file descriptor whose errors name the file.

#ifndef MILLRACE_BASE_FILE_H_
#define MILLRACE_BASE_FILE_H_

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"

namespace millrace {

class File {
 public:
  // `flags` are open(2)'s; O_CLOEXEC is always added.
  static absl::StatusOr<File> Open(const std::string& path, int flags,
                                   mode_t mode = 0666);

  File() = default;
  // Takes over `fd`. `name` is for messages.
  File(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  // Both fill `buffer`, and return less than `size` only at the file's end.
  absl::StatusOr<size_t> Read(char* buffer, size_t size) const;
  absl::StatusOr<size_t> ReadAt(uint64_t offset, char* buffer,
                                size_t size) const;
  absl::Status Write(std::string_view bytes) const;
  absl::StatusOr<uint64_t> Size() const;
  absl::Status Sync() const;
  // Some file systems report a failed write only here.
  absl::Status Close();

  bool is_open() const { return fd_ >= 0; }
  int fd() const { return fd_; }
  const std::string& name() const { return name_; }

 private:
  int fd_ = -1;
  std::string name_;
};

absl::StatusOr<std::string> ReadFile(const std::string& path);

// Makes the names in `dir` survive a power loss.
absl::Status SyncDirectory(const std::string& dir);

}  // namespace millrace

#endif  // MILLRACE_BASE_FILE_H_
