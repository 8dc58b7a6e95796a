#include "coordinator/schedule/task_table.h"

#include <algorithm>
#include <numeric>

namespace millrace {

TaskResult::TaskResult(const TaskDone& done)
    : location_{done.attempt().epoch(), done.attempt().serial(), done.server()},
      serialized_success_(done.success().SerializeAsString()) {}

AttemptId TaskResult::attempt() const {
  AttemptId attempt;
  attempt.set_epoch(location_.epoch);
  attempt.set_serial(location_.serial);
  return attempt;
}

Success TaskResult::success() const {
  Success success;
  success.ParseFromString(serialized_success_);
  return success;
}

const Split& SplitOf(const Plan& plan, TaskId id) {
  return plan.splits(id.phase == PHASE_SAMPLE ? plan.sampled_splits(id.index)
                                              : id.index);
}

TaskTable::TaskTable(const Plan& plan) {
  phases_[PHASE_SAMPLE].tasks.resize(plan.sampled_splits_size());
  phases_[PHASE_MAP].tasks.resize(plan.splits_size());
  phases_[PHASE_REDUCE].tasks.resize(plan.reducers());
  for (const Phase phase : {PHASE_SAMPLE, PHASE_MAP}) {
    PhaseTable& table = phases_[phase];
    for (uint32_t i = 0; i < table.tasks.size(); ++i) {
      for (const Piece& piece : SplitOf(plan, {phase, i}).pieces()) {
        table.tasks[i].bytes += piece.length();
      }
      table.totals.bytes += table.tasks[i].bytes;
    }
  }
  for (PhaseTable& table : phases_) {
    table.totals.tasks = table.tasks.size();
    table.waiting.resize(table.tasks.size());
    std::iota(table.waiting.begin(), table.waiting.end(), 0);
    // A phase ends soonest when its small tasks fill the gaps at the end.
    std::ranges::stable_sort(table.waiting, std::greater(),
                             [&](uint32_t i) { return table.tasks[i].bytes; });
  }
}

bool TaskTable::Has(TaskId id) const {
  return Phase_IsValid(id.phase) && id.index < tasks(id.phase).size();
}

bool TaskTable::IsComplete(Phase phase) const {
  return phases_[phase].totals.done == phases_[phase].totals.tasks;
}

std::optional<TaskId> TaskTable::TakeWaiting(Phase phase) {
  std::deque<uint32_t>& waiting = phases_[phase].waiting;
  while (!waiting.empty()) {
    const TaskId id = {phase, waiting.front()};
    waiting.pop_front();
    if (!(*this)[id].done && (*this)[id].live.empty()) return id;
  }
  return std::nullopt;
}

void TaskTable::Requeue(TaskId id) {
  phases_[id.phase].waiting.push_front(id.index);
}

bool TaskTable::Contradicts(const TaskDone& done) const {
  const TaskEntry& task = (*this)[TaskOf(done)];
  return done.phase() == PHASE_MAP && task.result &&
         task.result->success().digest() != done.success().digest();
}

void TaskTable::Accept(const TaskDone& done) {
  const TaskId id = TaskOf(done);
  TaskEntry& task = (*this)[id];
  if (task.result) Count(id.phase, task.result->success(), -1);
  Count(id.phase, done.success(), +1);
  task.result.emplace(done);
  task.done = true;
  RecountSkipped(task);
  ++phases_[id.phase].totals.done;
  phases_[id.phase].totals.bytes_done += BytesDone(id);
  if (id.phase == PHASE_MAP) map_outputs_ = nullptr;
}

void TaskTable::Reopen(TaskId id) {
  (*this)[id].done = false;
  --phases_[id.phase].totals.done;
  phases_[id.phase].totals.bytes_done -= BytesDone(id);
  Requeue(id);
}

void TaskTable::SkipRecord(TaskId id, const Failure& failure) {
  (*this)[id].setbacks.Skip(failure);
  RecountSkipped((*this)[id]);
}

std::shared_ptr<const std::vector<MapLocation>> TaskTable::MapOutputs() {
  if (map_outputs_ == nullptr) {
    auto locations = std::make_shared<std::vector<MapLocation>>();
    locations->reserve(tasks(PHASE_MAP).size());
    for (const TaskEntry& map : tasks(PHASE_MAP)) {
      locations->push_back(map.result->location());
    }
    map_outputs_ = std::move(locations);
  }
  return map_outputs_;
}

void TaskTable::Describe(JobSnapshot& snapshot) const {
  std::ranges::transform(phases_, snapshot.phases.begin(), &PhaseTable::totals);
  snapshot.counters.insert(counters_.begin(), counters_.end());
  snapshot.skipped_records = skipped_;

  const JobSnapshot::PhaseTotals& map = snapshot.phases[PHASE_MAP];
  JobSnapshot::PhaseTotals& reduce = snapshot.phases[PHASE_REDUCE];
  if (IsComplete(PHASE_REDUCE)) {
    reduce.bytes = reduce.bytes_done;
  } else if (map.bytes_done > 0) {
    reduce.bytes = 1.0 * map.bytes / map.bytes_done * map.stats.bytes_out();
  }
}

void TaskTable::Count(Phase phase, const Success& success, int sign) {
  const TaskStats& stats = success.stats();
  TaskStats& sum = phases_[phase].totals.stats;
  sum.set_records_in(sum.records_in() + sign * stats.records_in());
  sum.set_bytes_in(sum.bytes_in() + sign * stats.bytes_in());
  sum.set_records_out(sum.records_out() + sign * stats.records_out());
  sum.set_bytes_out(sum.bytes_out() + sign * stats.bytes_out());
  sum.set_bytes_spilled(sum.bytes_spilled() + sign * stats.bytes_spilled());
  if (phase == PHASE_SAMPLE) return;  // Maps count those records.
  for (const CounterValue& counter : success.counters()) {
    counters_[counter.name()] += sign * static_cast<uint64_t>(counter.value());
  }
}

uint64_t TaskTable::BytesDone(TaskId id) const {
  const TaskEntry& task = (*this)[id];
  return id.phase == PHASE_REDUCE ? task.result->success().stats().bytes_in()
                                  : task.bytes;
}

void TaskTable::RecountSkipped(TaskEntry& task) {
  skipped_ -= task.skipped;
  task.skipped = std::max<uint64_t>(
      task.setbacks.skipped().size(),
      task.result ? task.result->success().skipped_size() : 0);
  skipped_ += task.skipped;
}

}  // namespace millrace
