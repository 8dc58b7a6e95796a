// One attempt at a task: joins its source, its program and its sink. Every way
// of running the user's code comes through here.

#ifndef MILLRACE_ENGINE_TASK_ATTEMPT_H_
#define MILLRACE_ENGINE_TASK_ATTEMPT_H_

#include <functional>
#include <memory>
#include <optional>

#include "engine/task/group_sorter.h"
#include "engine/task/handed_input.h"
#include "engine/task/map_input.h"
#include "engine/task/task_runner.h"
#include "records/rows/row_reader.h"

namespace millrace {

class Attempt {
 public:
  // `program` is null for a task that copies.
  Attempt(Program* program, TaskContext& context, const TaskEnds& ends,
          WindowRoom& room)
      : program_(program),
        context_(context),
        task_(context.task),
        ends_(ends),
        room_(room) {}

  // Call it between the program's BeginTask and EndTask.
  absl::Status Run(Memory memory);

  // How the attempt ends, given what Run returned or a fault that stopped it.
  TaskOutcome Outcome(const absl::Status& status) const;

 private:
  // The source.
  ChunkSource& OpenRecords(const Traits& traits);
  absl::Status SortPairs(Memory memory);
  absl::Status FetchInto(PairSink& out);

  // The program.
  absl::Status ProduceText(ByteSink& out);
  absl::Status ProducePairs(PairSink& out);
  absl::Status MapAndCombine(Memory memory, PairSink& out);
  absl::Status MapAndCollect(Memory memory, PairSink& out);

  // The sink.
  absl::Status RunIntoSink(Memory memory);
  absl::Status Sample();
  absl::Status WritePartitions(Memory memory);
  absl::Status WriteHandover();
  absl::Status WriteResult();

  Failure Explain(const absl::Status& status) const;
  TaskStats& stats() { return *success_.mutable_stats(); }

  Program* const program_;
  TaskContext& context_;
  const Task& task_;
  const TaskEnds& ends_;
  WindowRoom& room_;

  std::unique_ptr<ChunkSource> files_;
  std::optional<HandedInput> handed_;
  std::optional<RowReader> rows_;
  std::optional<MapInput> input_;  // For Map.
  std::unique_ptr<GroupSorter> sorter_;
  GroupSource* groups_ = nullptr;  // For Reduce.
  std::optional<uint32_t> lost_map_;
  Success success_;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_TASK_ATTEMPT_H_
