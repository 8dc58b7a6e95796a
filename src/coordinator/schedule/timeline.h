// The story of a job's attempts. It is for display: no decision rests on it,
// except that an attempt which did not win has nothing worth keeping.

#ifndef MILLRACE_COORDINATOR_SCHEDULE_TIMELINE_H_
#define MILLRACE_COORDINATOR_SCHEDULE_TIMELINE_H_

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "coordinator/schedule/events.h"
#include "status/snapshot.h"

namespace millrace {

using AttemptState = JobSnapshot::Attempt::State;

class Timeline {
 public:
  // Returns the attempt's serial; they count up from 0.
  uint64_t Start(TaskId task, const std::string& host, bool backup, bool retry,
                 Seconds now);
  void Progress(uint64_t serial, uint64_t bytes, const std::string& status);
  void End(uint64_t serial, AttemptState state, Seconds now);
  void AddFailure(uint64_t serial, const Failure& failure);

  uint64_t size() const { return attempts_.size(); }
  const JobSnapshot::Attempt& operator[](uint64_t serial) const {
    return attempts_[serial];
  }

  // Adds to a snapshot that has the task table's totals.
  void Describe(JobSnapshot& snapshot, bool detailed) const;

 private:
  struct PhaseStory {
    uint32_t retries = 0;
    double started = -1;
    double last_success = -1;
  };

  std::vector<JobSnapshot::Attempt> attempts_;
  std::deque<JobSnapshot::FailedAttempt> failures_;  // The latest.
  std::map<std::string, uint32_t> host_indexes_;
  std::array<PhaseStory, Phase_ARRAYSIZE> phases_;
  std::string status_;
  uint64_t status_serial_ = 0;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SCHEDULE_TIMELINE_H_
