#include "store/job_lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "absl/random/random.h"
#include "store/folders.h"
#include "store/job_folder.h"
#include "store/private_folder.h"

namespace millrace {
namespace {

namespace fs = std::filesystem;

constexpr char kLock[] = "lock";
constexpr std::string_view kClaimPrefix = "claim-";

// kAlreadyExists if it is held; kUnimplemented if the mount has no locks.
absl::StatusOr<File> LockFileIn(const std::string& folder, int kind) {
  MR_ASSIGN_OR_RETURN(
      File lock,
      File::Open(folder + "/" + kLock,
                 kind == LOCK_EX ? O_RDWR | O_CREAT : O_RDONLY, 0600));
  if (flock(lock.fd(), kind | LOCK_NB) == 0) return lock;
  if (errno == EWOULDBLOCK) return absl::AlreadyExistsError(lock.name());
  if (errno == ENOSYS || errno == ENOLCK || errno == EOPNOTSUPP ||
      errno == EINVAL) {
    return absl::UnimplementedError(MessageOf(ErrnoError("lock", lock.name())));
  }
  return ErrnoError("lock", lock.name());
}

// A side folder's lock keeps out only this host's jobs. A job on another host
// takes the claim away, and so ends this one.
absl::StatusOr<File> Lock(const std::string& output_dir, int kind) {
  absl::StatusOr<File> lock = LockFileIn(JobFolder(output_dir), kind);
  if (!absl::IsUnimplemented(lock.status())) return lock;
  if (kind == LOCK_EX) MR_RETURN_IF_ERROR(MakeSideFolder(output_dir));
  return LockFileIn(SideFolder(output_dir), kind);
}

// kNotFound if it is worth another try: a job that was ending removed the lock
// or its folder meanwhile, or IsHeld was in the way.
absl::StatusOr<File> TryLock(const std::string& output_dir) {
  MR_RETURN_IF_ERROR(MakeFolder(JobFolder(output_dir)));
  MR_ASSIGN_OR_RETURN(const std::string secrets, SecretFolder(output_dir));
  absl::StatusOr<File> lock = Lock(output_dir, LOCK_EX);
  if (absl::IsAlreadyExists(lock.status())) {
    const std::string refusal =
        fmt::format("another job is using the output folder {} (it holds {})",
                    output_dir, MessageOf(lock.status()));
    return JobLock::IsHeld(output_dir) ? absl::AlreadyExistsError(refusal)
                                       : absl::NotFoundError(refusal);
  }
  MR_RETURN_IF_ERROR(lock.status());
  struct stat held;
  struct stat named;
  if (fstat(lock->fd(), &held) != 0 ||
      stat(lock->name().c_str(), &named) != 0) {
    return ErrnoError("lock", lock->name());
  }
  if (held.st_ino != named.st_ino) {
    return absl::NotFoundError(lock->name() + " keeps being replaced");
  }
  if (secrets != JobFolder(output_dir)) {
    MR_RETURN_IF_ERROR(MakeSideFolder(output_dir));
  }
  return lock;
}

int CountMissingFolders(const std::string& path) {
  std::error_code ignored;
  int missing = 0;
  for (fs::path folder = fs::path(path).lexically_normal();
       folder.has_relative_path() && !exists(folder, ignored);
       folder = folder.parent_path()) {
    missing += folder.has_filename() ? 1 : 0;
  }
  return missing;
}

}  // namespace

absl::StatusOr<JobLock> JobLock::Acquire(const std::string& output_dir) {
  JobLock result;
  result.output_dir_ = output_dir;
  result.folders_made_ = CountMissingFolders(output_dir);
  std::error_code error;
  if (fs::create_directories(output_dir, error); error) {
    errno = error.value();
    return ErrnoError("create the output folder", output_dir);
  }
  if (faccessat(AT_FDCWD, output_dir.c_str(), W_OK | X_OK, AT_EACCESS) != 0) {
    return ErrnoError("write to the output folder", output_dir);
  }

  // A waiting worker that is descheduled while it asks may take a while.
  constexpr int kTries = 1000;
  absl::StatusOr<File> lock = TryLock(output_dir);
  for (int i = 1; i < kTries && absl::IsNotFound(lock.status()); ++i) {
    usleep(1000);
    lock = TryLock(output_dir);
  }
  MR_ASSIGN_OR_RETURN(result.lock_, std::move(lock));

  const std::string folder = JobFolder(output_dir);
  utimensat(AT_FDCWD, (folder + "/" + kLock).c_str(), nullptr,
            0);  // For IsHeldToPlan.
  RemoveFrom(folder, [](auto& name) { return name.starts_with(kClaimPrefix); });
  result.claim_ = fmt::format("{}{:016x}", kClaimPrefix,
                              absl::Uniform<uint64_t>(absl::BitGen()));
  MR_RETURN_IF_ERROR(
      File::Open(folder + "/" + result.claim_, O_WRONLY | O_CREAT, 0600)
          .status());
  return result;
}

// Those who ask share the lock, so they do not take each other for a job.
bool JobLock::IsHeld(const std::string& output_dir) {
  return absl::IsAlreadyExists(Lock(output_dir, LOCK_SH).status());
}

// An address that is older than the lock is that of an earlier run.
bool JobLock::IsHeldToPlan(const std::string& output_dir) {
  if (!IsHeld(output_dir)) return false;
  std::error_code missing;  // Its time is then the earliest there is.
  return fs::last_write_time(AddressPath(output_dir), missing) <
         fs::last_write_time(JobFolder(output_dir) + "/" + kLock, missing);
}

absl::Status JobLock::CheckStillOurs() const {
  absl::Status found =
      File::Open(JobFolder(output_dir_) + "/" + claim_, O_RDONLY).status();
  if (!absl::IsNotFound(found)) return found;
  return absl::FailedPreconditionError(
      fmt::format("{} was removed, moved or taken over while the job ran",
                  JobFolder(output_dir_)));
}

std::vector<std::string> JobLock::FoldersAbove() const {
  std::vector<std::string> folders = {output_dir_ + "/../"};
  while (std::ssize(folders) < folders_made_) {
    folders.push_back(folders.back() + "../");
  }
  return folders;
}

// The journal goes before the mark of a finished commit, or a crash in between
// would make it look like unfinished work.
void JobLock::Clear() const {
  if (!CheckStillOurs().ok()) return;
  const std::string folder = JobFolder(output_dir_);
  unlink(AddressPath(output_dir_).c_str());
  unlink((folder + "/" + kIntent).c_str());
  RemoveFolder(AttemptFolder(output_dir_));
  RemoveFolder(folder + "/" + kReplacedFolder);
  unlink(JournalPath(output_dir_).c_str());
  RemoveFrom(folder, [this](const std::string& name) {
    return name != kLock && name != kSpoolFolder && name != claim_;
  });
}

void JobLock::Remove() {
  if (!CheckStillOurs().ok()) return;
  const std::string folder = JobFolder(output_dir_);
  RemoveFolder(SpoolFolder(output_dir_));
  Clear();
  unlink((folder + "/" + claim_).c_str());
  RemoveSideFolder(output_dir_);
  unlink((folder + "/" + kLock).c_str());
  lock_.Close().IgnoreError();  // NFS cannot remove a folder with an open file.
  rmdir(folder.c_str());
  if (folders_made_ > 0) rmdir(output_dir_.c_str());
}

}  // namespace millrace
