// How long the tasks of one stage take, so as to tell a straggler.

#ifndef MILLRACE_COORDINATOR_SCHEDULE_PACE_H_
#define MILLRACE_COORDINATOR_SCHEDULE_PACE_H_

#include <cstdint>
#include <vector>

#include "coordinator/schedule/events.h"

namespace millrace {

class Pace {
 public:
  void AddFinished(Seconds took, uint64_t bytes);

  // Whether an attempt at a task of `bytes` has run for a second, and for three
  // times the median, scaled up if it is larger than the median task. False
  // until three tasks have finished.
  bool IsStraggler(Seconds running, uint64_t bytes) const;

 private:
  std::vector<double> seconds_;
  std::vector<double> bytes_;
  size_t next_update_ = 0;
  double median_seconds_ = 0;
  double median_bytes_ = 0;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SCHEDULE_PACE_H_
