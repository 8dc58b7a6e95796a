// Runs one attempt at a sample, map or reduce task.

#ifndef MILLRACE_ENGINE_TASK_RUNNER_H_
#define MILLRACE_ENGINE_TASK_RUNNER_H_

#include <cstdint>
#include <string>

#include "engine/map_output.h"
#include "engine/workspace.h"
#include "program/program.h"

namespace millrace {

struct TaskFiles {
  // Exists after a success, unless the task is a sample. It is not synced.
  std::string output;
  std::string spill_dir;
  MapOutputSource* map_outputs = nullptr;  // For a reduce.
};

class Attempt;

class TaskRunner {
 public:
  // `job` and `program` must outlive it. Tasks reuse the `memory` bytes.
  TaskRunner(const JobSpec& job, Program& program, uint64_t memory);

  TaskOutcome Run(const Task& task, const TaskFiles& files, Progress& progress);

  // The outcome of a Run that a fatal signal has stopped. Call it from another
  // thread; see ReportFatalSignals.
  TaskOutcome DescribeCrash(const std::string& signal) const;

 private:
  TaskOutcome RunOnce(const Task& task, const TaskFiles& files,
                      Progress& progress, bool& tainted);

  const JobSpec& job_;
  Program& program_;
  Workspace workspace_;
  const Attempt* running_ = nullptr;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_TASK_RUNNER_H_
