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
  uint64_t Start(JobSnapshot::Place place, uint32_t task,
                 const std::string& host, bool backup, Seconds now);
  void Progress(uint64_t serial, uint64_t bytes, const std::string& status);
  void End(uint64_t serial, AttemptState state, Seconds now);
  void AddFailure(uint64_t serial, const Failure& failure);
  // In a long job, forgets the oldest of the attempts before `serial`, all of
  // which have ended.
  void Trim(uint64_t serial);

  uint64_t size() const { return forgotten_ + attempts_.size(); }
  bool Has(uint64_t serial) const {
    return serial >= forgotten_ && serial < size();
  }
  const JobSnapshot::Attempt& operator[](uint64_t serial) const {
    return attempts_[serial - forgotten_];
  }

  void Describe(JobSnapshot& snapshot, bool detailed) const;

 private:
  uint64_t forgotten_ = 0;
  std::deque<JobSnapshot::Attempt> attempts_;
  // The latest, each with its attempt's serial.
  std::deque<JobSnapshot::FailedAttempt> failures_;
  std::map<std::string, uint32_t> host_indexes_;
  std::string status_;
  uint64_t status_serial_ = 0;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SCHEDULE_TIMELINE_H_
