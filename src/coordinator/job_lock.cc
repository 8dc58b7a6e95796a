#include "coordinator/job_lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "coordinator/core/commit.h"
#include "coordinator/core/disk.h"
#include "coordinator/core/journal.h"
#include "rpc/address.h"
#include "rpc/job_folder.h"

namespace millrace {
namespace {

constexpr char kLock[] = "lock";
constexpr char kSpool[] = "spool";

std::string LockPath(const std::string& output_dir) {
  return JobFolder(output_dir) + "/" + kLock;
}

// kNotFound if a job that was ending removed the lock or its folder meanwhile.
absl::StatusOr<File> TryLock(const std::string& output_dir) {
  MR_RETURN_IF_ERROR(MakeFolder(JobFolder(output_dir)));
  MR_RETURN_IF_ERROR(OpenPrivateFolder(JobFolder(output_dir)).status());
  MR_ASSIGN_OR_RETURN(File lock,
                      File::Open(LockPath(output_dir), O_RDWR | O_CREAT, 0600));
  if (flock(lock.fd(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return ErrnoError("lock", lock.name());
    return absl::AlreadyExistsError(
        fmt::format("another job is using the output folder {} (it holds {})",
                    output_dir, lock.name()));
  }
  struct stat held;
  struct stat named;
  if (fstat(lock.fd(), &held) != 0 || stat(lock.name().c_str(), &named) != 0) {
    return ErrnoError("lock", lock.name());
  }
  if (held.st_ino != named.st_ino) {
    return absl::NotFoundError(lock.name() + " keeps being replaced");
  }
  return lock;
}

}  // namespace

std::string SpoolFolder(const std::string& output_dir) {
  return JobFolder(output_dir) + "/" + kSpool;
}

absl::StatusOr<JobLock> JobLock::Acquire(const std::string& output_dir) {
  std::error_code error;
  const bool made = std::filesystem::create_directories(output_dir, error);
  if (error) {
    errno = error.value();
    return ErrnoError("create the output folder", output_dir);
  }
  if (faccessat(AT_FDCWD, output_dir.c_str(), W_OK | X_OK, AT_EACCESS) != 0) {
    return ErrnoError("write to the output folder", output_dir);
  }
  constexpr int kTries = 3;
  absl::StatusOr<File> lock = TryLock(output_dir);
  for (int i = 1; i < kTries && absl::IsNotFound(lock.status()); ++i) {
    lock = TryLock(output_dir);
  }
  MR_RETURN_IF_ERROR(lock.status());
  return JobLock(output_dir, made, *std::move(lock));
}

// The journal goes before the mark of a finished commit, or a crash in between
// would make it look like unfinished work.
void JobLock::Clear() const {
  const std::string folder = JobFolder(output_dir_);
  unlink(AddressPath(output_dir_).c_str());
  RemoveFolder(AttemptFolder(output_dir_));
  RemoveFolder(folder + "/" + kReplacedFolder);
  unlink(JournalPath(output_dir_).c_str());
  RemoveFrom(folder, [](const std::string& name) {
    return name != kLock && name != kSpool;
  });
}

void JobLock::Remove() {
  RemoveFolder(SpoolFolder(output_dir_));
  Clear();
  unlink(lock_.name().c_str());
  lock_.Close().IgnoreError();  // NFS cannot remove a folder with an open file.
  rmdir(JobFolder(output_dir_).c_str());
  if (made_output_dir_) rmdir(output_dir_.c_str());
}

}  // namespace millrace
