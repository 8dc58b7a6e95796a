#include "coordinator/schedule/timeline.h"

namespace millrace {

uint64_t Timeline::Start(JobSnapshot::Place place, uint32_t task,
                         const std::string& host, bool backup, Seconds now) {
  attempts_.push_back(
      {.place = place,
       .task = task,
       .backup = backup,
       .host = host_indexes_.emplace(host, host_indexes_.size()).first->second,
       .started = now.count()});
  return size() - 1;
}

void Timeline::Progress(uint64_t serial, uint64_t bytes,
                        const std::string& status) {
  attempts_[serial - forgotten_].bytes_in = bytes;
  if (status.empty()) return;
  status_ = status;
  status_serial_ = serial;
}

void Timeline::End(uint64_t serial, AttemptState state, Seconds now) {
  JobSnapshot::Attempt& attempt = attempts_[serial - forgotten_];
  attempt.state = state;
  attempt.ended = now.count();
  if (serial == status_serial_) status_.clear();
}

void Timeline::AddFailure(uint64_t serial, const Failure& failure) {
  constexpr size_t kMostFailures = 200;
  if (failures_.size() == kMostFailures) failures_.pop_front();
  failures_.push_back({static_cast<uint32_t>(serial), failure.message(),
                       failure.stderr_tail()});
}

void Timeline::Trim(uint64_t serial) {
  constexpr size_t kWorthShowing = 10'000;
  for (; forgotten_ < serial && attempts_.size() > kWorthShowing;
       ++forgotten_) {
    attempts_.pop_front();
  }
}

void Timeline::Describe(JobSnapshot& snapshot, bool detailed) const {
  snapshot.task_status = status_;
  if (!detailed) return;
  snapshot.attempts.assign(attempts_.begin(), attempts_.end());
  for (const JobSnapshot::FailedAttempt& failure : failures_) {
    if (!Has(failure.attempt)) continue;
    snapshot.failures.emplace_back(failure).attempt -= forgotten_;
  }
  snapshot.hosts.resize(host_indexes_.size());
  for (const auto& [host, index] : host_indexes_) snapshot.hosts[index] = host;
}

}  // namespace millrace
