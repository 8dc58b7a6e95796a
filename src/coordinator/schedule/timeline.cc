#include "coordinator/schedule/timeline.h"

namespace millrace {

uint64_t Timeline::Start(TaskId task, const std::string& host, bool backup,
                         bool retry, Seconds now) {
  PhaseStory& phase = phases_[task.phase];
  if (phase.started < 0) phase.started = now.count();
  if (retry) ++phase.retries;
  attempts_.push_back(
      {.phase = task.phase,
       .task = task.index,
       .backup = backup,
       .host = host_indexes_.emplace(host, host_indexes_.size()).first->second,
       .started = now.count()});
  return attempts_.size() - 1;
}

void Timeline::Progress(uint64_t serial, uint64_t bytes,
                        const std::string& status) {
  attempts_[serial].bytes_in = bytes;
  if (status.empty()) return;
  status_ = status;
  status_serial_ = serial;
}

void Timeline::End(uint64_t serial, AttemptState state, Seconds now) {
  JobSnapshot::Attempt& attempt = attempts_[serial];
  attempt.state = state;
  attempt.ended = now.count();
  if (state == AttemptState::kSucceeded) {
    phases_[attempt.phase].last_success = now.count();
  }
  if (serial == status_serial_) status_.clear();
}

void Timeline::AddFailure(uint64_t serial, const Failure& failure) {
  constexpr size_t kMostFailures = 200;
  if (failures_.size() == kMostFailures) failures_.pop_front();
  failures_.push_back({static_cast<uint32_t>(serial), failure.message(),
                       failure.stderr_tail()});
}

void Timeline::Describe(JobSnapshot& snapshot, bool detailed) const {
  for (size_t phase = 0; phase < phases_.size(); ++phase) {
    JobSnapshot::PhaseTotals& totals = snapshot.phases[phase];
    totals.retries = phases_[phase].retries;
    totals.started = phases_[phase].started;
    if (totals.done == totals.tasks) totals.ended = phases_[phase].last_success;
  }
  snapshot.task_status = status_;
  if (!detailed) return;
  snapshot.attempts = attempts_;
  snapshot.failures.assign(failures_.begin(), failures_.end());
  snapshot.hosts.resize(host_indexes_.size());
  for (const auto& [host, index] : host_indexes_) snapshot.hosts[index] = host;
}

}  // namespace millrace
