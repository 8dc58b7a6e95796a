#include "store/atomic_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace millrace {

absl::StatusOr<AtomicFile> AtomicFile::Create(const std::string& path,
                                              mode_t mode) {
  const std::string temporary = fmt::format("{}.{}.tmp", path, getpid());
  unlink(temporary.c_str());  // A dead process may have had our id.
  MR_ASSIGN_OR_RETURN(File file,
                      File::Open(temporary, O_WRONLY | O_CREAT | O_EXCL, mode));
  return AtomicFile(std::move(file), path);
}

AtomicFile::AtomicFile(File file, std::string path)
    : file_(std::move(file)),
      path_(std::move(path)),
      temporary_(file_.name()) {}

AtomicFile::AtomicFile(AtomicFile&& other) noexcept
    : file_(std::move(other.file_)),
      path_(std::move(other.path_)),
      temporary_(std::exchange(other.temporary_, {})) {}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

absl::Status AtomicFile::Commit(Durability durability) {
  if (durability == Durability::kSynced) MR_RETURN_IF_ERROR(file_.Sync());
  MR_RETURN_IF_ERROR(file_.Close());
  if (std::rename(temporary_.c_str(), path_.c_str()) != 0) {
    return ErrnoError("create", path_);
  }
  temporary_.clear();
  return absl::OkStatus();
}

absl::Status WriteFileAtomically(const std::string& path,
                                 std::string_view contents,
                                 Durability durability, mode_t mode) {
  MR_ASSIGN_OR_RETURN(AtomicFile out, AtomicFile::Create(path, mode));
  MR_RETURN_IF_ERROR(out.file().Write(contents));
  return out.Commit(durability);
}

}  // namespace millrace
