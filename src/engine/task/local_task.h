// Runs the user's code where no coordinator retries it: in mrsequential, in
// mrpipe and in a Gearman worker.

#ifndef MILLRACE_ENGINE_TASK_LOCAL_TASK_H_
#define MILLRACE_ENGINE_TASK_LOCAL_TASK_H_

#include <functional>

#include "base/workspace.h"
#include "engine/task/map_input.h"

namespace millrace {

// Runs `body` as one task, with a fresh instance of the user's code. A fault is
// returned with its key or its place in `input`, which may be null. A crash is
// logged likewise and ends the process, as does a call of exit().
absl::Status RunLocalTask(Program& program, TaskContext& context,
                          const MapInput* input,
                          const std::function<absl::Status()>& body);

// A stream cannot be read again with more room to decompress it, so a fixed
// part of `workspace` is kept for that. Spare its `bytes`.
inline WindowRoom RoomForStream(const Workspace& workspace) {
  constexpr double kShare = 0.25;
  return {workspace.MostSpared(kShare), kShare};
}

// A map task whose one piece has this name, for a MapInput that reads no file.
Task TaskForStream(const std::string& name);

}  // namespace millrace

#endif  // MILLRACE_ENGINE_TASK_LOCAL_TASK_H_
