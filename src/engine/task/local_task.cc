#include "engine/task/local_task.h"

#include <unistd.h>

#include <cstdlib>
#include <string>

#include "base/fatal_signal.h"
#include "base/log.h"

namespace millrace {
namespace {

const TaskRunner* running_task = nullptr;
std::string_view running_prefix;

void LogSuddenEnd(const std::string& how) {
  LogError(running_task == nullptr
               ? "the program " + how
               : std::string(running_prefix) +
                     running_task->DescribeSuddenEnd(how).failure().message());
}

bool WatchForSuddenEnds() {
  ReportFatalSignals([](const std::string& signal) {
    LogSuddenEnd("crashed with " + signal);
  });
  // An exit(0) would pass off part of the output as all of it.
  std::atexit([] {
    if (running_task == nullptr) return;
    LogSuddenEnd("called exit(), so the output is incomplete");
    _exit(1);
  });
  return true;
}

}  // namespace

absl::StatusOr<Success> RunLocalTask(TaskRunner& runner, const StepSpec& spec,
                                     Program& program, const Task& task,
                                     const TaskEnds& ends,
                                     const std::string& prefix) {
  [[maybe_unused]] static const bool kWatching = WatchForSuddenEnds();
  Progress unwatched;
  running_prefix = prefix;
  running_task = &runner;
  TaskOutcome outcome = runner.Run(spec, &program, task, ends, unwatched);
  running_task = nullptr;
  if (outcome.has_success()) return std::move(*outcome.mutable_success());
  const Failure& failure = outcome.failure();
  std::string message = prefix + failure.message();
  if (!failure.stderr_tail().empty()) {
    message += ". The end of its stderr:\n" + failure.stderr_tail();
  }
  if (failure.kind() == Failure::FAULT) return absl::AbortedError(message);
  return failure.kind() == Failure::BAD_INPUT
             ? absl::InvalidArgumentError(message)
             : absl::UnavailableError(message);
}

Task MapTaskFor(const std::string& name) {
  Task task;
  task.mutable_records()->mutable_split()->add_pieces()->set_name(name);
  return task;
}

Task ReduceTask() {
  Task task;
  task.mutable_partition();
  return task;
}

}  // namespace millrace
