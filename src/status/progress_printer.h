// Prints a running job's progress on stderr, from a thread of its own: a line
// that is redrawn on a terminal, and a plain line now and then elsewhere.

#ifndef MILLRACE_STATUS_PROGRESS_PRINTER_H_
#define MILLRACE_STATUS_PROGRESS_PRINTER_H_

#include <optional>
#include <stop_token>
#include <thread>

#include "status/job_text.h"
#include "status/snapshot.h"

namespace millrace {

// A job that ends before the first tick is never asked for a snapshot.
class ProgressPrinter {
 public:
  explicit ProgressPrinter(SnapshotSource source);

 private:
  void Run(const std::stop_token& stop);
  void Print(const JobSnapshot& job);

  SnapshotSource source_;
  ProgressMeter meter_;
  std::optional<JobSnapshot::Place> stage_on_screen_;
  int ticks_without_worker_ = 0;
  double next_plain_line_ = 10;  // In the job's seconds.
  std::jthread thread_;          // Last, so that it stops first.
};

}  // namespace millrace

#endif  // MILLRACE_STATUS_PROGRESS_PRINTER_H_
