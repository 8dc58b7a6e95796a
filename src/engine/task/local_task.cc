#include "engine/task/local_task.h"

#include <unistd.h>

#include <cstdlib>
#include <string>

#include "base/fatal_signal.h"
#include "base/log.h"

namespace millrace {
namespace {

struct RunningTask {
  std::string Blame(std::string message) const {
    Failure failure;
    failure.set_message(std::move(message));
    BlameFault(program, input, failure);
    return failure.message();
  }

  const Program& program;
  const MapInput* input;
};

const RunningTask* running_task = nullptr;

void LogSuddenEnd(const std::string& how) {
  LogError(running_task == nullptr
               ? "the program " + how
               : running_task->Blame(running_task->program.identity().name() +
                                     " " + how));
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

absl::Status RunLocalTask(Program& program, TaskContext& context,
                          const MapInput* input,
                          const std::function<absl::Status()>& body) {
  [[maybe_unused]] static const bool kWatching = WatchForSuddenEnds();
  const RunningTask task = {program, input};
  running_task = &task;
  absl::Status status = program.BeginTask(context);
  if (status.ok()) status = body();
  if (absl::IsAborted(status)) {
    status = absl::AbortedError(task.Blame(MessageOf(status)));
  }
  program.EndTask();
  running_task = nullptr;
  return status;
}

Task TaskForStream(const std::string& name) {
  Task task;
  task.set_phase(PHASE_MAP);
  task.mutable_split()->add_pieces()->set_name(name);
  return task;
}

}  // namespace millrace
