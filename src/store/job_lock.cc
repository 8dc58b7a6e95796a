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
#include "store/places.h"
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
absl::StatusOr<File> Lock(const Places& places, int kind) {
  absl::StatusOr<File> lock = LockFileIn(places.state(), kind);
  if (!absl::IsUnimplemented(lock.status())) return lock;
  if (kind == LOCK_EX) MR_RETURN_IF_ERROR(MakeSideFolder(places));
  return LockFileIn(SideFolder(places), kind);
}

// kNotFound if it is worth another try: a job that was ending removed the lock
// or its folder meanwhile, or IsHeld was in the way.
absl::StatusOr<File> TryLock(const Places& places) {
  MR_RETURN_IF_ERROR(MakeFolder(places.state()));
  MR_ASSIGN_OR_RETURN(const std::string secrets, SecretFolder(places));
  absl::StatusOr<File> lock = Lock(places, LOCK_EX);
  if (absl::IsAlreadyExists(lock.status())) {
    const std::string refusal =
        fmt::format("another job is using the output folder {} (it holds {})",
                    places.result(), MessageOf(lock.status()));
    return JobLock::IsHeld(places) ? absl::AlreadyExistsError(refusal)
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
  if (secrets != places.state()) {
    MR_RETURN_IF_ERROR(MakeSideFolder(places));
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

absl::StatusOr<JobLock> JobLock::Acquire(const Places& places) {
  JobLock result;
  result.places_ = places;
  result.folders_made_ = CountMissingFolders(places.result());
  std::error_code error;
  if (fs::create_directories(places.result(), error); error) {
    errno = error.value();
    return ErrnoError("create the output folder", places.result());
  }
  if (faccessat(AT_FDCWD, places.result().c_str(), W_OK | X_OK, AT_EACCESS) !=
      0) {
    return ErrnoError("write to the output folder", places.result());
  }

  // A waiting worker that is descheduled while it asks may take a while.
  constexpr int kTries = 1000;
  absl::StatusOr<File> lock = TryLock(places);
  for (int i = 1; i < kTries && absl::IsNotFound(lock.status()); ++i) {
    usleep(1000);
    lock = TryLock(places);
  }
  MR_ASSIGN_OR_RETURN(result.lock_, std::move(lock));

  const std::string& folder = places.state();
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
bool JobLock::IsHeld(const Places& places) {
  return absl::IsAlreadyExists(Lock(places, LOCK_SH).status());
}

// An address that is older than the lock is that of an earlier run.
bool JobLock::IsHeldToPlan(const Places& places) {
  if (!IsHeld(places)) return false;
  std::error_code missing;  // Its time is then the earliest there is.
  return fs::last_write_time(AddressPath(places), missing) <
         fs::last_write_time(places.state() + "/" + kLock, missing);
}

absl::Status JobLock::CheckStillOurs() const {
  absl::Status found =
      File::Open(places_.state() + "/" + claim_, O_RDONLY).status();
  if (!absl::IsNotFound(found)) return found;
  return absl::FailedPreconditionError(
      fmt::format("{} was removed, moved or taken over while the job ran",
                  places_.state()));
}

std::vector<std::string> JobLock::FoldersAbove() const {
  std::vector<std::string> folders = {places_.result() + "/../"};
  while (std::ssize(folders) < folders_made_) {
    folders.push_back(folders.back() + "../");
  }
  return folders;
}

// The journal goes before the mark of a finished commit, or a crash in between
// would make it look like unfinished work.
void JobLock::Clear() const {
  if (!CheckStillOurs().ok()) return;
  const std::string& folder = places_.state();
  unlink(AddressPath(places_).c_str());
  unlink((folder + "/" + kIntent).c_str());
  RemoveFolder(places_.attempts());
  RemoveFolder(folder + "/" + kReplacedFolder);
  unlink(places_.journal().c_str());
  RemoveFrom(folder, [this](const std::string& name) {
    return name != kLock && name != kSpoolFolder && name != claim_;
  });
}

void JobLock::Remove() {
  if (!CheckStillOurs().ok()) return;
  const std::string& folder = places_.state();
  RemoveFolder(places_.spool());
  Clear();
  unlink((folder + "/" + claim_).c_str());
  RemoveSideFolder(places_);
  unlink((folder + "/" + kLock).c_str());
  lock_.Close().IgnoreError();  // NFS cannot remove a folder with an open file.
  rmdir(folder.c_str());
  if (folders_made_ > 0) rmdir(places_.result().c_str());
}

}  // namespace millrace
