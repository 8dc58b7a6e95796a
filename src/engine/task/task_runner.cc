#include "engine/task/task_runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/task/attempt.h"

namespace millrace {

TaskRunner::TaskRunner(const JobSpec& job, Program& program, uint64_t memory)
    : job_(job), program_(program), workspace_(memory) {}

TaskOutcome TaskRunner::Run(const Task& task, const TaskFiles& files,
                            Progress& progress) {
  bool tainted = false;
  TaskOutcome first = RunWithRoom(task, files, progress, tainted);
  if (!tainted || !first.has_success()) return first;
  // That found the bad records. Now for a run in which Map never sees them.
  const auto& skipped = first.success().skipped();
  Task clean = task;
  clean.set_skip_allowance(0);
  for (const SkippedRecord& skip : skipped) *clean.add_skip() = skip.record();
  TaskOutcome second = RunWithRoom(clean, files, progress, tainted);
  if (second.has_success())
    *second.mutable_success()->mutable_skipped() = skipped;
  return second;
}

// The size of a decoder's window shows only when the task is under way and has
// shared its memory out. So it starts again, with less.
TaskOutcome TaskRunner::RunWithRoom(const Task& task, const TaskFiles& files,
                                    Progress& progress, bool& tainted) {
  constexpr double kLargestShare = 0.875;
  const uint64_t most = workspace_.MostSpared(kLargestShare);
  for (;;) {
    WindowRoom room = {task.phase() == PHASE_REDUCE ? 0 : window_bytes_,
                       kLargestShare};
    TaskOutcome outcome = RunOnce(task, files, progress, room, tainted);
    if (room.needed == 0 || window_bytes_ == most) return outcome;
    window_bytes_ = std::min(room.needed, most);
  }
}

TaskOutcome TaskRunner::RunOnce(const Task& task, const TaskFiles& files,
                                Progress& progress, WindowRoom& room,
                                bool& tainted) {
  TaskContext context = {job_, task, progress};
  Attempt attempt(program_, context, files, room);
  const absl::StatusOr<Memory> memory = workspace_.Get(room.bytes);
  if (!memory.ok()) return attempt.Outcome(memory.status());
  running_ = &attempt;
  absl::Status status = program_.BeginTask(context);
  if (status.ok()) status = attempt.Run(*memory);
  // Ending the task forgets where a fault was, but may still add to counters.
  TaskOutcome outcome;
  if (!status.ok()) outcome = attempt.Outcome(status);
  program_.EndTask();
  running_ = nullptr;
  tainted = attempt.tainted();
  return status.ok() ? attempt.Outcome(status) : outcome;
}

TaskOutcome TaskRunner::DescribeCrash(const std::string& signal) const {
  const std::string message =
      fmt::format("{} crashed with {}", program_.identity().name(), signal);
  if (running_ != nullptr)
    return running_->Outcome(absl::AbortedError(message));
  TaskOutcome outcome;
  outcome.mutable_failure()->set_message(message);
  return outcome;
}

}  // namespace millrace
