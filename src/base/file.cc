#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace millrace {
namespace {

// Calls `transfer(bytes done)` until `size` bytes are done or it returns 0.
template <typename Transfer>
absl::StatusOr<size_t> TransferAll(size_t size, std::string_view action,
                                   const std::string& name, Transfer transfer) {
  size_t done = 0;
  while (done < size) {
    const ssize_t count = transfer(done);
    if (count == 0) break;
    if (count > 0) {
      done += count;
    } else if (errno != EINTR) {
      return ErrnoError(action, name);
    }
  }
  return done;
}

}  // namespace

absl::StatusOr<File> File::Open(const std::string& path, int flags,
                                mode_t mode) {
  const int fd = open(path.c_str(), flags | O_CLOEXEC, mode);
  if (fd < 0) return ErrnoError(flags & O_CREAT ? "create" : "open", path);
  return File(fd, path);
}

File::File(File&& other) noexcept
    : fd_(std::exchange(other.fd_, -1)), name_(std::move(other.name_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(fd_, other.fd_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (is_open()) close(fd_);
}

absl::StatusOr<size_t> File::Read(char* buffer, size_t size) const {
  return TransferAll(size, "read", name_, [&](size_t done) {
    return read(fd_, buffer + done, size - done);
  });
}

absl::StatusOr<size_t> File::ReadAt(uint64_t offset, char* buffer,
                                    size_t size) const {
  return TransferAll(size, "read", name_, [&](size_t done) {
    return pread(fd_, buffer + done, size - done, offset + done);
  });
}

absl::Status File::Write(std::string_view bytes) const {
  return TransferAll(bytes.size(), "write", name_,
                     [&](size_t done) {
                       return write(fd_, bytes.data() + done,
                                    bytes.size() - done);
                     })
      .status();
}

absl::StatusOr<uint64_t> File::Size() const {
  struct stat info;
  if (fstat(fd_, &info) != 0) return ErrnoError("examine", name_);
  return info.st_size;
}

absl::Status File::Sync() const {
  // EINVAL: there is nothing to sync, as for a folder on CIFS.
  return fsync(fd_) == 0 || errno == EINVAL ? absl::OkStatus()
                                            : ErrnoError("sync", name_);
}

absl::Status File::Close() {
  if (!is_open() || close(std::exchange(fd_, -1)) == 0) return absl::OkStatus();
  return ErrnoError("write", name_);
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  constexpr size_t kStep = 64 << 10;
  MR_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  std::string contents;
  for (size_t size = 0;; size += kStep) {
    contents.resize(size + kStep);
    MR_ASSIGN_OR_RETURN(const size_t count, file.Read(&contents[size], kStep));
    if (count < kStep) {
      contents.resize(size + count);
      return contents;
    }
  }
}

absl::Status SyncDirectory(const std::string& dir) {
  MR_ASSIGN_OR_RETURN(const File file, File::Open(dir, O_RDONLY | O_DIRECTORY));
  return file.Sync();
}

}  // namespace millrace
