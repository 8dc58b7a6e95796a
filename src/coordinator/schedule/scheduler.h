// Decides which worker runs which task, and what each outcome means. A pure
// state machine: events and time go in, actions come out, and it does no I/O.

#ifndef MILLRACE_COORDINATOR_SCHEDULE_SCHEDULER_H_
#define MILLRACE_COORDINATOR_SCHEDULE_SCHEDULER_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "coordinator/schedule/events.h"
#include "coordinator/schedule/task_table.h"
#include "coordinator/schedule/timeline.h"

namespace millrace {

struct SchedulerOptions {
  uint64_t epoch = 0;
  // An attempt that is silent for this long gets a second beside it.
  Seconds task_timeout{10};
  uint64_t skip_bad_records = 0;
};

// Not thread-safe: one thread owns it.
class Scheduler {
 public:
  Scheduler(std::shared_ptr<const Plan> plan, const SchedulerOptions& options);

  // Before the first Step, with the journal's entries in their order.
  void Restore(const JournalEntry& entry);

  // Timeouts and stragglers are noticed at a Tick. After a Fail chore, no event
  // does anything.
  [[nodiscard]] Actions Step(Event event, Seconds now);

  JobSnapshot Snapshot(bool detailed) const;

 private:
  struct LiveAttempt {
    TaskId task;
    CallId lease = 0;
    Seconds started{};
    Seconds progressed{};
  };

  void On(const Tick& tick);
  void On(WorkerWaiting worker);
  void On(const LeaseBroken& broken);
  void On(const AttemptProgressed& report);
  void On(AttemptEnded report);
  void On(const OutputLost& lost);

  // Handing out work.
  void Advance();
  void PickBounds(StageTable& samples);
  void StartAttempt(TaskId id);
  Assign AssignmentFor(TaskId id);
  bool NeedsBackup(uint64_t serial);
  void CommitJob();

  // Going from pass to pass, in scheduler_passes.cc.
  void StartFirstPass();
  void StartNextPass();
  void StartPass(Pass pass);
  void AddPass(Pass pass);
  void StartAgain();
  void UndoAfter(const StageTable& changed);
  void EraseFrom(uint32_t stage);
  void Erase(uint32_t stage);
  // Makes all of its tasks wait again.
  void Undo(uint32_t stage);

  // Ending attempts.
  bool IsLive(const AttemptId& attempt) const;
  bool MakesSense(TaskId id, const TaskOutcome& outcome) const;
  void EndAttempt(uint64_t serial, AttemptState state);
  void CancelAttempts(TaskId id);
  void Succeed(uint64_t serial, Success success, const std::string& server);
  void Accept(const TaskDone& done);
  void ShowWarnings(const Success& success);

  // Setbacks, in scheduler_setbacks.cc.
  void HandleFailure(uint64_t serial, const Failure& failure, bool unreachable);
  void HandleLostInput(uint64_t reader, TaskId id, const Failure& failure,
                       bool unreachable);
  void HandleStall(uint64_t serial);
  void Reopen(TaskId id);
  void AddFault(TaskId id, Failure failure);
  uint64_t SkipsLeftFor(TaskId id) const;
  void AddVanishing(TaskId id, const std::string& cause);
  void FailJob(absl::Status error);
  std::string PrefixOf(TaskId id) const;
  // Such as "step 2 (sort): map task 3". With `input`, what it reads follows.
  std::string NameOf(TaskId id, bool input = false) const;
  // The task whose output a LOST_INPUT is about, if that makes sense.
  std::optional<TaskId> WriterOf(TaskId reader, const Failure& failure) const;

  AttemptId IdOf(uint64_t serial) const;

  const std::shared_ptr<const Plan> plan_;
  const SchedulerOptions options_;
  TaskTable table_;

  std::deque<WorkerWaiting> idle_;
  std::map<uint64_t, LiveAttempt> live_;  // By serial, and so oldest first.
  std::unordered_map<CallId, uint64_t> serial_of_lease_;
  Timeline timeline_;
  std::set<std::string> warnings_;
  int fresh_starts_ = 0;
  bool committing_ = false;
  bool failed_ = false;

  // Of the Step in progress.
  Seconds now_{};
  Actions actions_;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SCHEDULE_SCHEDULER_H_
