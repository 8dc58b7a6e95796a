// Runs one attempt at a sample, map or reduce task.

#ifndef MILLRACE_ENGINE_TASK_TASK_RUNNER_H_
#define MILLRACE_ENGINE_TASK_TASK_RUNNER_H_

#include <cstdint>
#include <string>

#include "base/atomic_file.h"
#include "base/workspace.h"
#include "engine/format/map_output.h"
#include "program/program.h"
#include "records/codec/byte_source.h"

namespace millrace {

struct TaskFiles {
  // Exists after a success, unless the task is a sample.
  std::string output;
  std::string spill_dir;
  MapOutputSource* map_outputs = nullptr;  // For a reduce.
  // Of final output. Map output is never synced, because it can be remade.
  Durability durability = Durability::kUnsynced;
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
  TaskOutcome RunWithRoom(const Task& task, const TaskFiles& files,
                          Progress& progress, bool& tainted);
  TaskOutcome RunOnce(const Task& task, const TaskFiles& files,
                      Progress& progress, WindowRoom& room, bool& tainted);

  const JobSpec& job_;
  Program& program_;
  Workspace workspace_;
  // How much of it maps leave to their decoders: the most that one has needed.
  uint64_t window_bytes_ = 0;
  const Attempt* running_ = nullptr;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_TASK_TASK_RUNNER_H_
