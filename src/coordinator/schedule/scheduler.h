// Decides which worker runs which task, and what each outcome means. A pure
// state machine: events and time go in, actions come out, and it does no I/O.

#ifndef MILLRACE_COORDINATOR_SCHEDULE_SCHEDULER_H_
#define MILLRACE_COORDINATOR_SCHEDULE_SCHEDULER_H_

#include <array>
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
#include "coordinator/schedule/pace.h"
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
  void Restore(const TaskDone& done);
  void Restore(const Bounds& bounds) { bounds_ = bounds; }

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
  Phase CurrentPhase() const;
  void PickBounds();
  void StartAttempt(TaskId id);
  bool NeedsBackup(uint64_t serial) const;
  void CommitJob();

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
  void HandleLostMap(uint64_t reader, const Failure& failure, bool unreachable);
  void HandleStall(uint64_t serial);
  void Reopen(TaskId id);
  void AddFault(TaskId id, const Failure& failure);
  uint64_t SkipsLeftFor(TaskId id) const;
  void AddVanishing(TaskId id, const std::string& cause);
  void FailJob(absl::Status error);

  AttemptId IdOf(uint64_t serial) const;

  const std::shared_ptr<const Plan> plan_;
  const SchedulerOptions options_;
  TaskTable table_;
  std::optional<Bounds> bounds_;

  std::deque<WorkerWaiting> idle_;
  std::map<uint64_t, LiveAttempt> live_;  // By serial, and so oldest first.
  std::unordered_map<CallId, uint64_t> serial_of_lease_;
  std::array<Pace, Phase_ARRAYSIZE> pace_;
  Timeline timeline_;
  std::set<std::string> warnings_;
  bool committing_ = false;
  bool failed_ = false;

  // Of the Step in progress.
  Seconds now_{};
  Actions actions_;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SCHEDULE_SCHEDULER_H_
