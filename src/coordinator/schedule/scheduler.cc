// The scheduler when things go well: handing out tasks and taking results.

#include "coordinator/schedule/scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/sort/bounds.h"

namespace millrace {
namespace {

constexpr Seconds kLongestSilence = std::chrono::minutes(10);
constexpr size_t kMostWarnings = 20;
// Each comes with a message, and they must all fit in one report.
constexpr uint64_t kMostSkipsInAnAttempt = 100'000;

}  // namespace

Scheduler::Scheduler(std::shared_ptr<const Plan> plan,
                     const SchedulerOptions& options)
    : plan_(std::move(plan)), options_(options), table_(*plan_) {
  if (plan_->sampled_splits().empty()) bounds_.emplace();
}

void Scheduler::Restore(const TaskDone& done) {
  if (!table_.Has(TaskOf(done))) return;
  Accept(done);
  ShowWarnings(done.success());
}

Actions Scheduler::Step(Event event, Seconds now) {
  now_ = now;
  if (!failed_) std::visit([this](auto& it) { On(std::move(it)); }, event);
  if (!failed_) Advance();
  return std::exchange(actions_, {});
}

JobSnapshot Scheduler::Snapshot(bool detailed) const {
  JobSnapshot snapshot;
  snapshot.program = plan_->program().name();
  snapshot.idle_workers = idle_.size();
  table_.Describe(snapshot);
  timeline_.Describe(snapshot, detailed);
  for (const auto& [serial, attempt] : live_) {
    JobSnapshot::PhaseTotals& phase = snapshot.phases[attempt.task.phase];
    ++phase.running;
    if (serial != table_[attempt.task].live.front()) continue;
    phase.bytes_done += timeline_[serial].bytes_in;
    phase.bytes = std::max(phase.bytes, phase.bytes_done);
  }
  return snapshot;
}

void Scheduler::On(const Tick& /*tick*/) {
  const Seconds longest = std::max(kLongestSilence, 2 * options_.task_timeout);
  std::vector<uint64_t> serials;
  serials.reserve(live_.size());
  for (const auto& [serial, attempt] : live_) serials.push_back(serial);
  for (const uint64_t serial : serials) {
    if (failed_ || !live_.contains(serial)) continue;
    if (now_ - live_.at(serial).progressed >= longest) HandleStall(serial);
  }
  if (failed_) return;
  Advance();  // Waiting tasks go before duplicates.
  for (const uint64_t serial : serials) {
    if (!idle_.empty() && live_.contains(serial) && NeedsBackup(serial)) {
      StartAttempt(live_.at(serial).task);
    }
  }
}

void Scheduler::On(WorkerWaiting worker) { idle_.push_back(std::move(worker)); }

void Scheduler::On(const AttemptProgressed& report) {
  if (!IsLive(report.attempt)) return;
  live_.at(report.attempt.serial()).progressed = now_;
  timeline_.Progress(report.attempt.serial(), report.bytes_done, report.status);
}

void Scheduler::On(AttemptEnded report) {
  const uint64_t serial = report.attempt.serial();
  if (!IsLive(report.attempt)) {
    // One that lost may have written its file after we discarded it.
    if (report.attempt.epoch() == options_.epoch && serial < timeline_.size() &&
        timeline_[serial].state != AttemptState::kSucceeded) {
      actions_.chores.emplace_back(Discard{report.attempt});
    }
    return;
  }
  if (!MakesSense(live_.at(serial).task, report.outcome)) return;
  if (report.outcome.has_success()) {
    Succeed(serial, std::move(*report.outcome.mutable_success()),
            report.server);
  } else {
    HandleFailure(serial, report.outcome.failure(), report.server_unreachable);
  }
}

void Scheduler::Advance() {
  if (table_.skipped() > options_.skip_bad_records) {
    return FailJob(absl::AbortedError(fmt::format(
        "the job has met {} bad records, and --skip-bad-records allows {}",
        table_.skipped(), options_.skip_bad_records)));
  }
  const bool was_committing =
      std::exchange(committing_, table_.IsComplete(LastPhase(*plan_)));
  if (committing_) {
    if (!was_committing) CommitJob();
    return;
  }
  if (!bounds_ && table_.IsComplete(PHASE_SAMPLE)) PickBounds();
  while (!idle_.empty()) {
    const std::optional<TaskId> task = table_.TakeWaiting(CurrentPhase());
    if (!task) break;
    StartAttempt(*task);
  }
}

Phase Scheduler::CurrentPhase() const {
  if (!bounds_) return PHASE_SAMPLE;
  return table_.IsComplete(PHASE_MAP) ? PHASE_REDUCE : PHASE_MAP;
}

void Scheduler::PickBounds() {
  std::vector<SampledKey> sample;
  for (const TaskEntry& task : table_.tasks(PHASE_SAMPLE)) {
    const Success success = task.result->success();
    sample.insert(sample.end(), success.sample().begin(),
                  success.sample().end());
  }
  bounds_.emplace();
  for (std::string& key : ChooseBounds(sample, plan_->reducers())) {
    bounds_->add_keys(std::move(key));
  }
  actions_.chores.emplace_back(*bounds_);
}

void Scheduler::StartAttempt(TaskId id) {
  const WorkerWaiting worker = std::move(idle_.front());
  idle_.pop_front();
  TaskEntry& entry = table_[id];
  const bool backup = !entry.live.empty();
  const bool retry = std::exchange(entry.attempted, true) && !backup;
  const uint64_t serial = timeline_.Start(id, worker.host, backup, retry, now_);
  entry.live.push_back(serial);
  live_[serial] = {id, worker.lease, now_, now_};
  serial_of_lease_[worker.lease] = serial;

  Assign assign = {.lease = worker.lease};
  Task& task = assign.task;
  task.set_phase(id.phase);
  task.set_index(id.index);
  *task.mutable_attempt() = IdOf(serial);
  task.set_partitions(plan_->reducers());
  if (id.phase == PHASE_REDUCE) {
    task.set_maps(plan_->splits_size());
    assign.map_outputs = table_.MapOutputs();
  } else {
    *task.mutable_split() = SplitOf(*plan_, id);
  }
  if (id.phase == PHASE_SAMPLE) task.set_sample_keys(plan_->sample_keys());
  if (id.phase == PHASE_MAP) *task.mutable_bounds() = bounds_->keys();
  if (id.phase == PHASE_MAP && entry.setbacks.narrow() &&
      !plan_->job().has_commands()) {
    task.set_narrow(true);
    for (const SkippedRecord& skip : entry.setbacks.skipped()) {
      *task.add_skip() = skip.record();
    }
    task.set_skip_allowance(std::min(kMostSkipsInAnAttempt, SkipsLeftFor(id)));
  }
  actions_.replies.emplace_back(std::move(assign));
}

bool Scheduler::NeedsBackup(uint64_t serial) const {
  const LiveAttempt& attempt = live_.at(serial);
  const TaskEntry& task = table_[attempt.task];
  if (task.live.size() > 1 || attempt.task.phase != CurrentPhase()) {
    return false;
  }
  // All that is known of a reduce's size is how much it has read.
  const uint64_t bytes = std::max(task.bytes, timeline_[serial].bytes_in);
  return now_ - attempt.progressed >= options_.task_timeout ||
         pace_[attempt.task.phase].IsStraggler(now_ - attempt.started, bytes);
}

void Scheduler::CommitJob() {
  // What still runs is remaking map output that proved not to be needed.
  while (!live_.empty()) {
    EndAttempt(live_.begin()->first, AttemptState::kCancelled);
  }
  Commit commit;
  for (const TaskEntry& task : table_.tasks(LastPhase(*plan_))) {
    commit.outputs.push_back(task.result->attempt());
  }
  for (const TaskEntry& map : table_.tasks(PHASE_MAP)) {
    if (map.skipped == 0 || !map.result) continue;
    const Success success = map.result->success();
    for (const SkippedRecord& skip : success.skipped()) {
      commit.skipped.push_back(skip.message());
    }
  }
  actions_.chores.emplace_back(std::move(commit));
}

bool Scheduler::IsLive(const AttemptId& attempt) const {
  return attempt.epoch() == options_.epoch && live_.contains(attempt.serial());
}

bool Scheduler::MakesSense(TaskId id, const TaskOutcome& outcome) const {
  if (outcome.has_success()) {
    return id.phase == PHASE_MAP || outcome.success().skipped().empty();
  }
  const Failure& failure = outcome.failure();
  if (!outcome.has_failure() || !Failure::Kind_IsValid(failure.kind())) {
    return false;
  }
  if (failure.kind() == Failure::LOST_MAP_OUTPUT) {
    return id.phase == PHASE_REDUCE &&
           table_.Has({PHASE_MAP, failure.lost_map()});
  }
  return !failure.has_record() ||
         (id.phase != PHASE_REDUCE &&
          std::cmp_less(failure.record().piece(),
                        SplitOf(*plan_, id).pieces_size()));
}

void Scheduler::EndAttempt(uint64_t serial, AttemptState state) {
  const LiveAttempt attempt = live_.extract(serial).mapped();
  serial_of_lease_.erase(attempt.lease);
  std::erase(table_[attempt.task].live, serial);
  timeline_.End(serial, state, now_);
  actions_.replies.emplace_back(EndLease{attempt.lease});
  if (state == AttemptState::kSucceeded) return;
  actions_.chores.emplace_back(Discard{IdOf(serial)});
  table_.Requeue(attempt.task);
}

void Scheduler::CancelAttempts(TaskId id) {
  while (!table_[id].live.empty()) {
    EndAttempt(table_[id].live.back(), AttemptState::kCancelled);
  }
}

void Scheduler::Succeed(uint64_t serial, Success success,
                        const std::string& server) {
  const TaskId id = live_.at(serial).task;
  const Seconds took = now_ - live_.at(serial).started;
  TaskEntry& entry = table_[id];
  const uint64_t bytes =
      id.phase == PHASE_REDUCE ? success.stats().bytes_in() : entry.bytes;
  pace_[id.phase].AddFinished(took, bytes);
  timeline_.Progress(serial, bytes, "");
  EndAttempt(serial, AttemptState::kSucceeded);
  CancelAttempts(id);
  ShowWarnings(success);

  auto& skipped = *success.mutable_skipped();
  skipped.Add(entry.setbacks.skipped().begin(), entry.setbacks.skipped().end());
  std::sort(skipped.begin(), skipped.end(), [](const auto& a, const auto& b) {
    return std::pair(a.record().piece(), a.record().ordinal()) <
           std::pair(b.record().piece(), b.record().ordinal());
  });
  TaskDone done;
  done.set_phase(id.phase);
  done.set_index(id.index);
  *done.mutable_attempt() = IdOf(serial);
  *done.mutable_success() = std::move(success);
  if (id.phase != LastPhase(*plan_)) done.set_server(server);
  done.set_seconds(took.count());
  actions_.chores.emplace_back(done);
  Accept(done);
  entry.first_reader = timeline_.size();
}

void Scheduler::Accept(const TaskDone& done) {
  const TaskId id = TaskOf(done);
  if (table_[id].done) Reopen(id);  // The journal does not record losses.
  if (table_.Contradicts(done)) {
    // Records may have moved between partitions, so no reduce can stand.
    for (uint32_t i = 0; i < plan_->reducers(); ++i) {
      CancelAttempts({PHASE_REDUCE, i});
      if (table_[{PHASE_REDUCE, i}].done) Reopen({PHASE_REDUCE, i});
    }
  }
  table_.Accept(done);
}

void Scheduler::ShowWarnings(const Success& success) {
  for (const std::string& warning : success.warnings()) {
    if (warnings_.size() > kMostWarnings) return;
    if (!warnings_.insert(warning).second) continue;
    actions_.chores.emplace_back(Warn{warnings_.size() > kMostWarnings
                                          ? "further warnings are not shown"
                                          : warning});
  }
}

AttemptId Scheduler::IdOf(uint64_t serial) const {
  AttemptId id;
  id.set_epoch(options_.epoch);
  id.set_serial(serial);
  return id;
}

}  // namespace millrace
