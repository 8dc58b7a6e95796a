// A job in words: the progress line and the closing summary. Users' text in the
// results is raw, and is made printable by whoever prints it.

#ifndef MILLRACE_STATUS_JOB_TEXT_H_
#define MILLRACE_STATUS_JOB_TEXT_H_

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "status/snapshot.h"

namespace millrace {

// Remembers recent snapshots, so that the rate and the time left are those of
// the present, and work that a resumed job inherited does not count.
class ProgressMeter {
 public:
  // "map 42% (21/50 tasks), 420 MB of 1.0 GB, 210 MB/s, 2.8s left, 1 retry"
  std::string Update(const JobSnapshot& job);

 private:
  struct Reading {
    double time;
    uint64_t bytes;
  };

  double BytesPerSecond(JobSnapshot::Place place, Reading now);

  std::optional<JobSnapshot::Place> place_;
  std::deque<Reading> readings_;
};

// "map done: 50 tasks, 1.0 GB in 4.8s"
std::string FinishedStageLine(const JobSnapshot& job,
                              const JobSnapshot::StageTotals& totals);

// For a detailed snapshot of a job that succeeded.
std::vector<std::string> SummaryLines(const JobSnapshot& job);

}  // namespace millrace

#endif  // MILLRACE_STATUS_JOB_TEXT_H_
