// The tasks of one stage: which are waiting, which are done, and with what
// result.

#ifndef MILLRACE_COORDINATOR_SCHEDULE_STAGE_TABLE_H_
#define MILLRACE_COORDINATOR_SCHEDULE_STAGE_TABLE_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/schedule/events.h"
#include "coordinator/schedule/fields.h"
#include "coordinator/schedule/pace.h"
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
  // It outlasts the loss of its output, since later tasks may have read that.
  std::optional<TaskResult> result;
  uint64_t first_reader = 0;   // Attempts from this serial on see `result`.
  std::vector<uint64_t> live;  // Serials of running attempts.
  bool attempted = false;
  Setbacks setbacks;
  uint64_t skipped = 0;  // Its share of StageTable::skipped.
};

// Unsigned, so that whatever the user's code counts cannot overflow.
using Counters = std::map<std::string, uint64_t>;

void CopyCounters(const Counters& counters,
                  google::protobuf::RepeatedPtrField<CounterValue>& out);

// Adds `stats` to `sum`, or with a `sign` of -1 takes them out.
void AddStats(const TaskStats& stats, int sign, TaskStats& sum);

class StageTable {
 public:
  // For the stage numbered `id` in `pass`. `plan` must outlive it.
  StageTable(const Plan& plan, std::shared_ptr<const Pass> pass, uint32_t id);

  uint32_t id() const { return id_; }
  const Pass& pass() const { return *pass_; }
  const Stage& stage() const {
    return pass_->stages(id_ - pass_->first_stage());
  }
  const Sink& sink() const { return stage().sink(); }
  // The stages whose files it reads, in their order.
  const std::vector<uint32_t>& sources() const { return sources_; }
  JobSnapshot::Place PlaceOf(uint32_t index) const;
  // Requires stage().has_splits().
  const Split& SplitOf(uint32_t index) const;

  TaskEntry& operator[](uint32_t index) { return tasks_[index]; }
  const std::vector<TaskEntry>& tasks() const { return tasks_; }
  bool IsComplete() const { return totals.done == totals.tasks; }

  // Whether a task that is not done reads from one of `source` that is not.
  bool WaitsFor(const StageTable& source) const;

  // The next task that is neither done nor running: retries, then the largest.
  std::optional<uint32_t> TakeWaiting();
  void Requeue(uint32_t index) { waiting_.push_front(index); }

  // Whether `done` is a remade task whose output differs from what was read.
  bool Contradicts(const TaskDone& done) const;
  // Marks a task done. Its figures take the place of any earlier result's.
  void Accept(const TaskDone& done);
  // Makes a task that is done wait again.
  void Reopen(uint32_t index);

  void SkipRecords(uint32_t index, const std::vector<BadRecord>& records);
  // How many records its tasks have skipped, or are about to.
  uint64_t skipped() const { return skipped_; }
  const Counters& counters() const { return counters_; }

  // Where the output of each task is. Requires IsComplete.
  std::shared_ptr<const std::vector<MapLocation>> Outputs();

  // Once it is complete: takes stock of the columns that its tasks found, and
  // refuses a field that none did. Later calls do nothing.
  absl::Status TallyFields();
  const ColumnsByInput& columns() const { return fields_.columns(); }

  JobSnapshot::StageTotals totals;  // Without those of running attempts.
  Pace pace;
  std::optional<Bounds> bounds;  // From its samples.
  uint64_t first_serial = 0;     // No attempt of this run before it is its own.

 private:
  void Count(const Success& success, int sign);
  void RecountSkipped(TaskEntry& task);
  uint64_t BytesDone(const TaskEntry& task) const;

  const StepPlan& step_;
  const std::shared_ptr<const Pass> pass_;
  const uint32_t id_;
  std::vector<uint32_t> sources_;
  std::vector<TaskEntry> tasks_;
  std::deque<uint32_t> waiting_;  // May hold some that no longer are.
  Counters counters_;
  FieldTally fields_;
  bool is_tallied_ = false;
  uint64_t skipped_ = 0;
  std::shared_ptr<const std::vector<MapLocation>> outputs_;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SCHEDULE_STAGE_TABLE_H_
