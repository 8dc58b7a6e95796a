#include "store/stored_file.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/status.h"

namespace millrace {
namespace {

absl::Status CheckStamp(const Piece& piece, const struct stat& info) {
  FileStamp now = StampOf(info);
  if (piece.spooled()) now.set_modified_ns(piece.stamp().modified_ns());
  return SameStamp(now, piece.stamp()) ? absl::OkStatus()
                                       : FileChanged(piece.name());
}

}  // namespace

FileStamp StampOf(const struct stat& info) {
  FileStamp stamp;
  stamp.set_size(info.st_size);
  // Unsigned, so that an absurd date wraps around.
  stamp.set_modified_ns(info.st_mtim.tv_sec * uint64_t{1'000'000'000} +
                        info.st_mtim.tv_nsec);
  return stamp;
}

absl::StatusOr<FileStamp> StampOf(const std::string& path) {
  struct stat info;
  if (stat(path.c_str(), &info) != 0) return ErrnoError("examine", path);
  return StampOf(info);
}

absl::StatusOr<FileStamp> StampOfReadable(const std::string& path) {
  // Without O_NONBLOCK, opening a FIFO would wait for its writer.
  MR_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY | O_NONBLOCK));
  struct stat info;
  if (fstat(file.fd(), &info) != 0) return ErrnoError("examine", path);
  if (S_ISREG(info.st_mode)) return StampOf(info);
  return absl::InvalidArgumentError(path + " is not a regular file");
}

absl::Status FileChanged(std::string_view name) {
  return BadInput(name,
                  "the file changed after the job started; to resume, put it "
                  "back with its old modification time, or else start afresh");
}

absl::Status InputError(std::string_view action, std::string_view name) {
  const bool is_users = errno == ENOENT || errno == EACCES ||
                        errno == ENOTDIR || errno == ELOOP ||
                        errno == ENAMETOOLONG;
  const absl::Status error = ErrnoError(action, name);
  return is_users ? absl::InvalidArgumentError(error.message()) : error;
}

absl::StatusOr<const char*> InputFinder::EnterFolderOf(const Piece& piece) {
  const std::string& path = piece.path().empty() ? piece.name() : piece.path();
  const std::string_view folder(path.data(), path.rfind('/') + 1);
  if (!folder_.is_open() || folder_.name() != folder) {
    const auto full_path = std::filesystem::path(working_dir_) / folder / ".";
    const int fd = open(full_path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) return InputError("read", piece.name());
    folder_ = File(fd, std::string(folder));
  }
  return path.c_str() + folder.size();
}

absl::StatusOr<StoredFile> InputFinder::Open(const Piece& piece) {
  MR_ASSIGN_OR_RETURN(const char* name, EnterFolderOf(piece));
  const int fd = openat(folder_.fd(), name, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return InputError("read", piece.name());
  return StoredFile(File(fd, piece.name()), piece);
}

absl::Status InputFinder::CheckUnchanged(const Piece& piece) {
  MR_ASSIGN_OR_RETURN(const char* name, EnterFolderOf(piece));
  struct stat info;
  if (fstatat(folder_.fd(), name, &info, 0) != 0) {
    return InputError("read", piece.name());
  }
  return CheckStamp(piece, info);
}

absl::StatusOr<std::string_view> StoredFile::Read(
    uint64_t offset, std::span<char> buffer) const {
  const size_t wanted =
      std::min<uint64_t>(buffer.size(), size() - std::min(offset, size()));
  MR_ASSIGN_OR_RETURN(const size_t count,
                      file_.ReadAt(offset, buffer.data(), wanted));
  if (count < wanted) return FileChanged(name());
  return std::string_view(buffer.data(), count);
}

absl::Status StoredFile::CheckUnchanged() const {
  struct stat info;
  if (fstat(file_.fd(), &info) != 0) return ErrnoError("read", name());
  return CheckStamp(*piece_, info);
}

}  // namespace millrace
