// A worker's side of the conversation: grab, work, report, sleep.

#ifndef MILLRACE_GEARMAN_WORKER_JOB_TAKER_H_
#define MILLRACE_GEARMAN_WORKER_JOB_TAKER_H_

#include <functional>
#include <string>

#include "gearman/client/link.h"
#include "gearman/protocol/submission.h"

namespace millrace::gearman {

class JobTaker {
 public:
  // kAborted and kInvalidArgument fail the job. Other errors are not the job's
  // fault: Handle returns them, and closing the link gives the job back.
  using Work = std::function<absl::StatusOr<std::string>(const Submission&)>;

  JobTaker(Link& link, Work work) : link_(link), work_(std::move(work)) {}

  void Grab();
  // Whether the server may yet assign a job.
  bool grabbing() const { return grabbing_; }
  // No more grabs follow the current one.
  void Stop() { stopped_ = true; }

  // Ignores the packets that are not for workers.
  absl::Status Handle(const Packet& packet);

 private:
  absl::Status Run(const Packet& assignment);

  Link& link_;
  const Work work_;
  bool grabbing_ = false;
  bool stopped_ = false;
};

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_WORKER_JOB_TAKER_H_
