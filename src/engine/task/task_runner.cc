#include "engine/task/task_runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/task/attempt.h"
#include "records/format/format.h"

namespace millrace {

// The size of a decoder's window shows only when the task is under way and has
// shared its memory out. So it starts again, with less.
TaskOutcome TaskRunner::Run(const StepSpec& spec, Program* program,
                            const Task& task, const TaskEnds& ends,
                            Progress& progress) {
  constexpr double kLargestShare = 0.875;
  const uint64_t most = workspace_.MostSpared(kLargestShare);
  for (;;) {
    WindowRoom room = {task.has_records() ? window_bytes_ : 0, kLargestShare};
    TaskOutcome outcome =
        RunOnce({.spec = spec,
                 .task = task,
                 .progress = progress,
                 .spill_dir = ends.spill_dir,
                 .record_ending = RecordEnding(spec.input_format())},
                program, ends, room);
    if (room.needed == 0 || window_bytes_ == most) return outcome;
    window_bytes_ = std::min(room.needed, most);
  }
}

TaskOutcome TaskRunner::RunOnce(TaskContext context, Program* program,
                                const TaskEnds& ends, WindowRoom& room) {
  Attempt attempt(program, context, ends, room);
  const absl::StatusOr<Memory> memory = workspace_.Get(room.bytes);
  if (!memory.ok()) return attempt.Outcome(memory.status());
  if (program == nullptr || context.task.sink().sample().of_columns())
    return attempt.Outcome(attempt.Run(*memory));

  running_ = &attempt;
  running_program_ = program;
  absl::Status status = program->BeginTask(context);
  if (status.ok()) status = attempt.Run(*memory);
  // Ending the task forgets where a fault was, but may still add to counters.
  TaskOutcome outcome;
  if (!status.ok()) outcome = attempt.Outcome(status);
  program->EndTask();
  running_ = nullptr;
  return status.ok() ? attempt.Outcome(status) : outcome;
}

TaskOutcome TaskRunner::DescribeSuddenEnd(const std::string& how) const {
  if (running_ != nullptr) {
    return running_->Outcome(absl::AbortedError(
        fmt::format("{} {}", running_program_->identity().name(), how)));
  }
  TaskOutcome outcome;
  outcome.mutable_failure()->set_message("the program " + how);
  return outcome;
}

}  // namespace millrace
