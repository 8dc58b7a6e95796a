// The scheduler between passes: starting the next, and going back to an earlier
// one.

#include <fmt/format.h>

#include <utility>

#include "base/status.h"
#include "coordinator/schedule/scheduler.h"

namespace millrace {

void Scheduler::StartFirstPass() {
  Pass pass;
  pass.set_round(1);
  StartPass(std::move(pass));
}

void Scheduler::StartNextPass() {
  const Pass& last = table_.last().pass();
  const Loop& loop = plan_->steps(last.step()).loop();
  const Counters counters = table_.Totals().this_round;
  const auto counter = counters.find(loop.counter());
  absl::StatusOr<Pass> next =
      PassAfter(*plan_, last, counter == counters.end() ? 0 : counter->second);
  if (!next.ok()) return FailJob(next.status());
  if (last.step() == loop.last_step()) {
    const auto doubt = DoubtCounter(plan_->steps(last.step()), counters);
    const std::string prefix = PassPrefix(*plan_, last);
    if (!doubt.ok())
      return FailJob(
          absl::InvalidArgumentError(prefix + MessageOf(doubt.status())));
    if (!doubt->empty()) actions_.chores.emplace_back(Warn{prefix + *doubt});
  }
  if (plan_->steps(next->step()).spec().program().part() > 0) {
    *next->mutable_columns() = table_.ColumnsAfter(table_.last());
  }
  StartPass(*std::move(next));
}

void Scheduler::StartPass(Pass pass) {
  std::vector<StepOutput> inputs;
  for (const uint32_t step : StepsReadBy(*plan_, pass)) {
    std::optional<StepOutput> output = table_.OutputOf(step);
    if (!output) return StartAgain();
    inputs.push_back(*std::move(output));
  }
  if (const absl::Status status = PlanStages(*plan_, inputs, pass);
      !status.ok()) {
    return FailJob(
        {status.code(), PassPrefix(*plan_, pass) + MessageOf(status)});
  }
  actions_.chores.emplace_back(pass);
  AddPass(std::move(pass));
}

void Scheduler::AddPass(Pass pass) {
  EraseFrom(pass.first_stage());
  for (const uint32_t stage : table_.Add(std::move(pass), timeline_.size())) {
    Erase(stage);
  }
  timeline_.Trim(table_.last().first_serial);
}

// For a lost file whose sources have been removed. So have theirs, back to the
// job's input, which is all that is left to start from.
void Scheduler::StartAgain() {
  const std::string prefix = PassPrefix(*plan_, table_.last().pass());
  if (++fresh_starts_ == Setbacks::kMostFaults) {
    return FailJob(absl::UnavailableError(
        fmt::format("{}the data of the steps before was lost {} times", prefix,
                    fresh_starts_)));
  }
  actions_.chores.emplace_back(
      Warn{prefix +
           "the data of the steps before is lost, so the job starts again"});
  StartFirstPass();
}

// Records may have moved between partitions or files, so nothing that came
// after the stage can stand, and later passes must be planned anew.
void Scheduler::UndoAfter(const StageTable& changed) {
  const Pass& pass = changed.pass();
  const uint32_t next_pass = pass.first_stage() + pass.stages_size();
  EraseFrom(next_pass);
  for (uint32_t stage = changed.id() + 1; stage < next_pass; ++stage)
    Undo(stage);
}

void Scheduler::EraseFrom(uint32_t stage) {
  while (!table_.stages().empty() && table_.last().id() >= stage) {
    Erase(table_.last().id());
  }
}

void Scheduler::Erase(uint32_t stage) {
  Undo(stage);
  table_.Erase(stage);
}

void Scheduler::Undo(uint32_t stage) {
  for (TaskId id = {stage}; table_.Has(id); ++id.index) {
    CancelAttempts(id);
    if (table_[id].done) Reopen(id);
  }
}

}  // namespace millrace
