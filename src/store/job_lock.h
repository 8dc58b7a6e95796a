// The right to run a job in an output folder, and with it OUTPUT/.millrace.

#ifndef MILLRACE_STORE_JOB_LOCK_H_
#define MILLRACE_STORE_JOB_LOCK_H_

#include <string>
#include <vector>

#include "base/file.h"
#include "store/places.h"

namespace millrace {

class JobLock {
 public:
  // Makes both folders if need be. Refuses if another job has the lock.
  static absl::StatusOr<JobLock> Acquire(const Places& places);
  // Whether a job holds the lock now. Asking disturbs no job.
  static bool IsHeld(const Places& places);

  // Whether a job holds it, and has not yet published its address. It may be
  // reading a slow pipe.
  static bool IsHeldToPlan(const Places& places);

  const Places& places() const { return places_; }

  // Fails once the path no longer leads to the folder that was locked, as after
  // `rm -rf`. Another job may be there by then, so ask before each change.
  absl::Status CheckStillOurs() const;
  // The folders to sync for the output folder's own name to outlive a power
  // loss, with a slash at the end of each.
  std::vector<std::string> FoldersAbove() const;

  // Removes what an earlier job left, apart from spooled input.
  void Clear() const;
  // Removes the job's folder and lets go. An output folder that Acquire made
  // goes too, if it is empty.
  void Remove();

 private:
  JobLock() = default;

  Places places_;
  int folders_made_ = 0;
  File lock_;
  std::string claim_;  // An empty file's name, which no other job has.
};

}  // namespace millrace

#endif  // MILLRACE_STORE_JOB_LOCK_H_
