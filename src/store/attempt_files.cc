#include "store/attempt_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/status.h"

namespace millrace {
namespace {

absl::StatusOr<OutputSeal> SealOf(const std::string& path, uint64_t checksum) {
  MR_ASSIGN_OR_RETURN(const int64_t changed_ns, ChangeTimeOf(path));
  OutputSeal seal;
  seal.set_checksum(checksum);
  seal.set_changed_ns(changed_ns);
  return seal;
}

}  // namespace

absl::StatusOr<File> OpenAttemptFile(const std::string& path) {
  return File::Open(path, O_RDONLY);
}

absl::StatusOr<File> CreateSpillFile(const std::string& dir) {
  // Not O_TMPFILE, which NFS lacks.
  std::string path = dir + "/spill-XXXXXX";
  const int fd = mkostemp(path.data(), O_CLOEXEC);
  if (fd < 0) return ErrnoError("create a file in", dir);
  unlink(path.c_str());
  return File(fd, path);
}

absl::Status ResultFile::Write(std::string_view bytes) {
  constexpr off_t kWritebackBytes = 4 << 20;
  checksum_.Add(bytes);
  MR_RETURN_IF_ERROR(file_.file().Write(bytes));
  written_ += std::ssize(bytes);
  // Whole steps only: a page that is under writeback may block its writer.
  const off_t due =
      (written_ - written_back_) / kWritebackBytes * kWritebackBytes;
  if (due > 0) {
    // Only a hint. The sync in Publish reports what goes wrong.
    sync_file_range(file_.file().fd(), written_back_, due,
                    SYNC_FILE_RANGE_WRITE);
    written_back_ += due;
  }
  return absl::OkStatus();
}

absl::StatusOr<OutputSeal> ResultFile::Publish(Durability durability) {
  MR_RETURN_IF_ERROR(file_.Commit(durability));
  return SealOf(file_.path(), checksum_.value());
}

absl::StatusOr<OutputSeal> ReadSeal(const std::string& path) {
  constexpr size_t kBufferBytes = 256 << 10;
  // The time comes first, so that a write during the reading shows later.
  MR_ASSIGN_OR_RETURN(OutputSeal seal, SealOf(path, 0));
  MR_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  const auto buffer = std::make_unique_for_overwrite<char[]>(kBufferBytes);
  RunningChecksum checksum;
  for (size_t count = kBufferBytes; count == kBufferBytes;) {
    MR_ASSIGN_OR_RETURN(count, file.Read(buffer.get(), kBufferBytes));
    checksum.Add({buffer.get(), count});
  }
  seal.set_checksum(checksum.value());
  return seal;
}

absl::StatusOr<int64_t> ChangeTimeOf(const std::string& path) {
  struct stat info;
  if (stat(path.c_str(), &info) != 0) return ErrnoError("examine", path);
  return info.st_ctim.tv_sec * 1'000'000'000 + info.st_ctim.tv_nsec;
}

}  // namespace millrace
