// Runs attempts at tasks, one after another in the same memory.

#ifndef MILLRACE_ENGINE_TASK_TASK_RUNNER_H_
#define MILLRACE_ENGINE_TASK_TASK_RUNNER_H_

#include <cstdint>
#include <functional>
#include <string>

#include "base/workspace.h"
#include "engine/format/map_output.h"
#include "program/program.h"
#include "records/codec/byte_source.h"
#include "store/atomic_file.h"

namespace millrace {

// Where a task's data comes from and goes to.
struct TaskEnds {
  std::string output;  // Exists after a success, if the sink is a file.
  std::string spill_dir;
  MapOutputSource* map_outputs = nullptr;  // For a reduce.
  std::string handed_dir;                  // For pieces of earlier stages.
  // Of a result or a handover. Map output is never synced, as it can be remade.
  Durability durability = Durability::kUnsynced;

  // Outside a job, one of these takes the place of the task's source...
  ChunkSource* records = nullptr;
  std::function<absl::Status(PairSink&)> pairs;  // Adds them, in any order.
  GroupSource* groups = nullptr;
  // ...and one of these that of its sink.
  ByteSink* text_sink = nullptr;
  PairSink* pair_sink = nullptr;
  bool combines = false;  // Map's pairs go through the combiner first.
};

class Attempt;

class TaskRunner {
 public:
  explicit TaskRunner(uint64_t memory) : workspace_(memory) {}

  // `program` is null for a task that copies.
  TaskOutcome Run(const StepSpec& spec, Program* program, const Task& task,
                  const TaskEnds& ends, Progress& progress);

  // The outcome of a Run that is ending suddenly, such as "crashed with
  // SIGSEGV". Call it from another thread; see ReportFatalSignals.
  TaskOutcome DescribeSuddenEnd(const std::string& how) const;

 private:
  TaskOutcome RunOnce(TaskContext context, Program* program,
                      const TaskEnds& ends, WindowRoom& room);

  Workspace workspace_;
  // How much of it maps leave to their decoders: the most that one has needed.
  uint64_t window_bytes_ = 0;
  const Attempt* running_ = nullptr;
  const Program* running_program_ = nullptr;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_TASK_TASK_RUNNER_H_
