// One attempt at a task: joins the stages of the data path for its phase.

#ifndef MILLRACE_ENGINE_TASK_ATTEMPT_H_
#define MILLRACE_ENGINE_TASK_ATTEMPT_H_

#include <functional>
#include <optional>

#include "engine/task/map_input.h"
#include "engine/task/task_runner.h"

namespace millrace {

class Attempt {
 public:
  Attempt(Program& program, TaskContext& context, const TaskFiles& files,
          WindowRoom& room)
      : program_(program), context_(context), files_(files), room_(room) {}

  // Call it between the program's BeginTask and EndTask.
  absl::Status Run(Memory memory);

  // See MapInput.
  bool tainted() const { return input_ && input_->tainted(); }

  // How the attempt ends, given what Run returned or a fault that stopped it.
  TaskOutcome Outcome(const absl::Status& status) const;

 private:
  absl::Status Sample();
  absl::Status MapToOutput();
  absl::Status MapToPartitions(Memory memory);
  absl::Status MapAndCollect(Memory memory, PairSink& out);
  absl::Status MapAndCombine(Memory memory, PairSink& out);
  absl::Status Reduce(Memory memory);
  absl::Status FetchInto(PairSink& out);
  absl::Status WriteOutput(const std::function<absl::Status(ByteSink&)>& write);
  Failure Explain(const absl::Status& status) const;

  TaskStats& stats() { return *success_.mutable_stats(); }

  Program& program_;
  TaskContext& context_;
  const TaskFiles& files_;
  WindowRoom& room_;
  std::optional<MapInput> input_;
  std::optional<uint32_t> lost_map_;
  Success success_;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_TASK_ATTEMPT_H_
