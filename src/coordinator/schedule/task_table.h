// Every task of a job: which are waiting, which are done, and with what result.

#ifndef MILLRACE_COORDINATOR_SCHEDULE_TASK_TABLE_H_
#define MILLRACE_COORDINATOR_SCHEDULE_TASK_TABLE_H_

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/schedule/events.h"
#include "coordinator/schedule/setbacks.h"
#include "status/snapshot.h"

namespace millrace {

// A TaskDone in a quarter of the memory, as there may be a million.
class TaskResult {
 public:
  explicit TaskResult(const TaskDone& done);

  const MapLocation& location() const { return location_; }
  AttemptId attempt() const;
  Success success() const;

 private:
  MapLocation location_;
  std::string serialized_success_;
};

struct TaskEntry {
  uint64_t bytes = 0;  // Of input; unknown for a reduce.
  bool done = false;
  // It outlasts the loss of its output, since reduces may have read that.
  std::optional<TaskResult> result;
  uint64_t first_reader = 0;   // Attempts from this serial on see `result`.
  std::vector<uint64_t> live;  // Serials of running attempts.
  bool attempted = false;
  Setbacks setbacks;
  uint64_t skipped = 0;  // Its share of TaskTable::skipped.
};

class TaskTable {
 public:
  explicit TaskTable(const Plan& plan);

  bool Has(TaskId id) const;
  TaskEntry& operator[](TaskId id) { return phases_[id.phase].tasks[id.index]; }
  const TaskEntry& operator[](TaskId id) const {
    return phases_[id.phase].tasks[id.index];
  }
  const std::vector<TaskEntry>& tasks(Phase phase) const {
    return phases_[phase].tasks;
  }
  bool IsComplete(Phase phase) const;

  // The next task that is neither done nor running: retries, then the largest.
  std::optional<TaskId> TakeWaiting(Phase phase);
  void Requeue(TaskId id);

  // Whether `done` is a remade map that differs from what reduces have read.
  bool Contradicts(const TaskDone& done) const;
  // Marks a task done. Its figures take the place of any earlier result's.
  void Accept(const TaskDone& done);
  // Makes a task that is done wait again.
  void Reopen(TaskId id);
  void SkipRecord(TaskId id, const Failure& failure);

  // How many records the job has skipped, or is about to.
  uint64_t skipped() const { return skipped_; }
  // Where all map outputs are. Requires IsComplete(PHASE_MAP).
  std::shared_ptr<const std::vector<MapLocation>> MapOutputs();
  // Fills in the counters, and the phases' totals of finished tasks.
  void Describe(JobSnapshot& snapshot) const;

 private:
  struct PhaseTable {
    std::vector<TaskEntry> tasks;
    std::deque<uint32_t> waiting;  // May hold some that no longer are.
    JobSnapshot::PhaseTotals totals;
  };

  // Adds a result to the totals, or with a `sign` of -1 takes it out.
  void Count(Phase phase, const Success& success, int sign);
  void RecountSkipped(TaskEntry& task);
  uint64_t BytesDone(TaskId id) const;

  std::array<PhaseTable, Phase_ARRAYSIZE> phases_;
  // Unsigned, so that whatever the user's code counts cannot overflow.
  std::map<std::string, uint64_t> counters_;
  uint64_t skipped_ = 0;
  std::shared_ptr<const std::vector<MapLocation>> map_outputs_;
};

inline TaskId TaskOf(const TaskDone& done) {
  return {done.phase(), done.index()};
}

// The phase whose tasks write the job's output.
inline Phase LastPhase(const Plan& plan) {
  return plan.reducers() > 0 ? PHASE_REDUCE : PHASE_MAP;
}

// The input of a sample or map task.
const Split& SplitOf(const Plan& plan, TaskId id);

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SCHEDULE_TASK_TABLE_H_
