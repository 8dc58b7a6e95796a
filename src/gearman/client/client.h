// Submitting a job and following it to its end.

#ifndef MILLRACE_GEARMAN_CLIENT_CLIENT_H_
#define MILLRACE_GEARMAN_CLIENT_CLIENT_H_

#include <string>

#include "gearman/client/link.h"
#include "gearman/protocol/submission.h"

namespace millrace::gearman {

// Asks for the packets that JobOutcome makes use of. Any server will do.
void RequestOptions(Link& link);

// kAborted if `packet` is an ERROR that matters to a client.
absl::Status CheckRefusal(const Packet& packet);

// Gathers what a server says about one foreground job.
class JobOutcome {
 public:
  // Takes a WORK packet, and says whether the job is complete. If it has
  // failed, the error is kAborted, with the reason that its worker gave.
  absl::StatusOr<bool> Update(const Packet& packet);
  // Its WORK_DATA, then its WORK_COMPLETE.
  std::string& result() { return result_; }
  const std::string& last_warning() const { return last_warning_; }

 private:
  std::string result_;
  std::string last_warning_;
};

// Returns the job's result or, for a background job, its handle.
absl::StatusOr<std::string> SubmitJob(const Endpoint& server,
                                      const Submission& job, bool background);

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_CLIENT_CLIENT_H_
