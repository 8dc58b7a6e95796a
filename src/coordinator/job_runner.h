// One job from start to exit. Its threads, and the channels between them:
//
//   RPC service --messages--> scheduler --chores--> state writer (the caller's
//   thread)
//               <--replies---           <--losses--

#ifndef MILLRACE_COORDINATOR_JOB_RUNNER_H_
#define MILLRACE_COORDINATOR_JOB_RUNNER_H_

#include <functional>
#include <memory>

#include "coordinator/setup/job_options.h"
#include "store/one_output.h"

namespace millrace {

// The workers that the same program has started.
struct OwnWorkers {
  std::function<absl::Status()> release;  // The job can now be joined.
  // It has ended, or will not start.
  std::function<void(bool resumable)> kill;
};

class JobRunner {
 public:
  JobRunner();

  // Makes the job fail, unless it has ended. Thread-safe, also before Run.
  void Abort(absl::Status error) const;

  // Tells the user how the job went, and exits with its status. After SIGINT,
  // SIGTERM or SIGHUP it leaves the job fit to resume, and dies of that signal.
  [[noreturn]] void RunAndExit(const JobOptions& options,
                               const OwnWorkers* workers = nullptr,
                               const PrintedOutput* printed = nullptr) const;

 private:
  struct Shared;
  class Job;

  std::shared_ptr<Shared> shared_;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_JOB_RUNNER_H_
