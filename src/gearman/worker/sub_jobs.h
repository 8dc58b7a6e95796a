// The second half of a reduce job: map output goes to the reducer as sub-jobs,
// and their results are joined in key order.

#ifndef MILLRACE_GEARMAN_WORKER_SUB_JOBS_H_
#define MILLRACE_GEARMAN_WORKER_SUB_JOBS_H_

#include <chrono>
#include <string>
#include <string_view>

#include "base/streams.h"
#include "gearman/worker/job_taker.h"

namespace millrace::gearman {

struct SubJobOptions {
  std::string_view reducer;
  std::chrono::milliseconds patience;  // For a reducer that has no worker.
  // Served while waiting, so that waiting workers cannot starve each other.
  std::string_view own_reducer;
  JobTaker::Work own_reduce;
};

// `link` must have no abilities, and its options from RequestOptions. After an
// error, close it: that withdraws the sub-jobs.
absl::StatusOr<std::string> RunSubJobs(Link& link, GroupSource& groups,
                                       const SubJobOptions& options);

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_WORKER_SUB_JOBS_H_
