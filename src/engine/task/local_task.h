// Runs the user's code where no coordinator retries it: in mrsequential, in
// mrpipe and in a Gearman worker.

#ifndef MILLRACE_ENGINE_TASK_LOCAL_TASK_H_
#define MILLRACE_ENGINE_TASK_LOCAL_TASK_H_

#include "base/workspace.h"
#include "engine/task/task_runner.h"

namespace millrace {

// Runs a task whose `ends` are streams, and turns a failure into a status. A
// crash is logged with its place and ends the process, as does a call of
// exit(). Each message starts with `prefix`.
absl::StatusOr<Success> RunLocalTask(TaskRunner& runner, const StepSpec& spec,
                                     Program& program, const Task& task,
                                     const TaskEnds& ends,
                                     const std::string& prefix = "");

// A stream cannot be read again with more room to decompress it, so a fixed
// part of `workspace` is kept for that. Spare its `bytes`.
inline WindowRoom RoomForStream(const Workspace& workspace) {
  constexpr double kShare = 0.25;
  return {workspace.MostSpared(kShare), kShare};
}

// A map task whose one piece has this name, for records that come from no file.
Task MapTaskFor(const std::string& name);
// A reduce task, for pairs or groups that come from no map.
Task ReduceTask();

}  // namespace millrace

#endif  // MILLRACE_ENGINE_TASK_LOCAL_TASK_H_
