// Shows a job to its user: the progress line, the page, the closing summary
// and the report.

#ifndef MILLRACE_STATUS_JOB_DISPLAY_H_
#define MILLRACE_STATUS_JOB_DISPLAY_H_

#include <memory>
#include <string>

#include "base/status.h"
#include "status/snapshot.h"

namespace millrace {

struct DisplayOptions {
  std::string http;    // [HOST:]PORT; empty: no page.
  std::string report;  // FILE.html or FILE.json; empty: none.
  bool quiet = false;  // No progress and no summary.
};

// For a job that has no display yet. Call it as the job starts, so that an
// earlier job's report never stands for one that was killed.
absl::Status SaveEarlyReport(const DisplayOptions& options,
                             const JobSnapshot& job);

class JobDisplay {
 public:
  // Fails if the port is taken.
  static absl::StatusOr<std::unique_ptr<JobDisplay>> Start(
      const DisplayOptions& options, SnapshotSource source);

  virtual ~JobDisplay() = default;

  // Stops calling the source. Call it while the source still answers.
  virtual void Stop() = 0;
  // After Stop, with a detailed snapshot: saves the report, and prints the
  // summary of a job that succeeded. The caller prints a failure, afterwards.
  virtual absl::Status Finish(const JobSnapshot& last) = 0;
};

}  // namespace millrace

#endif  // MILLRACE_STATUS_JOB_DISPLAY_H_
