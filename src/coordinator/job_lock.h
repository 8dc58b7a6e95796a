// The right to run a job in an output folder, and with it OUTPUT/.millrace.

#ifndef MILLRACE_COORDINATOR_JOB_LOCK_H_
#define MILLRACE_COORDINATOR_JOB_LOCK_H_

#include <string>

#include "base/file.h"

namespace millrace {

// Where input from pipes is kept.
std::string SpoolFolder(const std::string& output_dir);

class JobLock {
 public:
  // Makes both folders if need be. Refuses if another job has the lock.
  static absl::StatusOr<JobLock> Acquire(const std::string& output_dir);

  // Removes what an earlier job left, apart from spooled input.
  void Clear() const;
  // Removes the job's folder and lets go. An output folder that Acquire made
  // goes too, if it is empty.
  void Remove();

 private:
  JobLock(std::string output_dir, bool made_output_dir, File lock)
      : output_dir_(std::move(output_dir)),
        made_output_dir_(made_output_dir),
        lock_(std::move(lock)) {}

  std::string output_dir_;
  bool made_output_dir_;
  File lock_;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_JOB_LOCK_H_
