// The stages of a job that still matter: those of the current pass and of the
// one before it, and those whose output a later pass may read. So its size does
// not grow with the number of rounds.

#ifndef MILLRACE_COORDINATOR_SCHEDULE_TASK_TABLE_H_
#define MILLRACE_COORDINATOR_SCHEDULE_TASK_TABLE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <vector>

#include "coordinator/schedule/job_totals.h"
#include "coordinator/schedule/passes.h"
#include "coordinator/schedule/stage_table.h"

namespace millrace {

class TaskTable {
 public:
  using Stages = std::map<uint32_t, StageTable>;  // By number.

  // `plan` must outlive it.
  explicit TaskTable(const Plan& plan) : plan_(plan) {}

  bool Has(TaskId id) const;
  TaskEntry& operator[](TaskId id) { return stage(id.stage)[id.index]; }
  const TaskEntry& operator[](TaskId id) const {
    return stages_.at(id.stage).tasks()[id.index];
  }
  StageTable& stage(uint32_t id) { return stages_.at(id); }
  const Stages& stages() const { return stages_; }
  // The last stage of the current pass. Requires that there is one.
  const StageTable& last() const { return stages_.rbegin()->second; }

  // Whether `pass` may follow the stages before its first. A journal may hold
  // anything.
  bool IsSound(const Pass& pass) const;
  // Makes `pass` the current one. Returns the earlier stages that are no longer
  // needed, for the caller to Erase.
  std::vector<uint32_t> Add(Pass pass, uint64_t first_serial);
  void Erase(uint32_t stage);

  // The stage whose tasks should run now: the last one, or else the earliest
  // that it waits for. Null if that one has been erased.
  StageTable* StageToRun();
  // The latest output of `step`, unless that has been erased.
  std::optional<StepOutput> OutputOf(uint32_t step) const;
  // For Task.columns, in a stage that may run.
  const ColumnsByInput& ColumnsFor(const StageTable& stage) const;
  // Those that a complete stage has found, or else was given.
  const ColumnsByInput& ColumnsAfter(const StageTable& stage) const;
  // For Task.oldest_needed_serial.
  uint64_t OldestNeededSerial() const;

  // Of the passes before the one that `stage` is in.
  const JobTotals& TotalsBefore(const StageTable& stage) const {
    return totals_before_.at(stage.pass().first_stage());
  }
  // With the current pass too, whose skipped records are listed once it is
  // over.
  JobTotals Totals() const;
  // How many records the job has skipped, or is about to.
  uint64_t skipped() const;

 private:
  // The stages of the current pass.
  auto CurrentPass() const {
    return std::ranges::subrange(
        stages_.lower_bound(last().pass().first_stage()), stages_.end());
  }
  bool IsSound(const Pass& pass, int index) const;

  const Plan& plan_;
  Stages stages_;
  std::map<uint32_t, JobTotals> totals_before_;  // By a pass's first stage.
};

inline TaskId TaskOf(const TaskDone& done) {
  return {done.stage(), done.index()};
}

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SCHEDULE_TASK_TABLE_H_
