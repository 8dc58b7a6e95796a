// The user's code behind one interface, be it a plugin, commands or Python.

#ifndef MILLRACE_PROGRAM_PROGRAM_H_
#define MILLRACE_PROGRAM_PROGRAM_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/progress.h"
#include "base/streams.h"
#include "base/wanted_fields.h"
#include "proto/job.pb.h"
#include "proto/task.pb.h"

namespace millrace {

inline constexpr int kMostReducers = 10'000;

// What the user's code can see of its attempt, and what it leaves behind.
struct TaskContext {
  const StepSpec& spec;
  const Task& task;
  Progress& progress;
  std::map<std::string, int64_t, std::less<>> counters;
  std::set<std::string> warnings;
  std::string stderr_tail;  // The end of what its commands wrote to stderr.
  std::string spill_dir;
  std::string_view record_ending;
  std::vector<WantedField> wanted;  // By BeginTask, for Traits::takes_rows.
  std::optional<Columns> columns;   // For Traits::finds_columns.
};

// One task at a time, on one thread. A fault of the user's code is kAborted;
// an error from a source or sink is returned as it came.
class Program {
 public:
  virtual ~Program() = default;

  virtual const ProgramIdentity& identity() const = 0;
  const Traits& traits() const { return identity().traits(); }

  // A worker has joined the job, and tasks are likely to follow.
  virtual void WarmUp(const StepSpec& /*spec*/) {}

  // `context` outlives the task. EndTask follows even if BeginTask fails.
  virtual absl::Status BeginTask(TaskContext& context) = 0;
  virtual void EndTask() = 0;

  // With a built-in combiner, every value is a number or the text of a decimal,
  // unless they are mixed.
  virtual absl::Status Map(ChunkSource& input, PairSink& out) = 0;
  // Map in a step without Reduce: writes the step's output.
  virtual absl::Status MapToOutput(ChunkSource& input, ByteSink& out) = 0;
  // Groups come in key order. A built-in combiner may leave several numbers.
  virtual absl::Status Reduce(GroupSource& input, ByteSink& out) = 0;

  // Reduce, for Traits::gives_pairs.
  virtual absl::Status ReduceToPairs(GroupSource& /*input*/,
                                     PairSink& /*out*/) {
    return absl::UnimplementedError("the program gives no pairs");
  }
  // Only for Traits::OWN_COMBINER. Called once, after Map, with groups in key
  // order.
  virtual absl::Status Combine(GroupSource& /*input*/, PairSink& /*out*/) {
    return absl::UnimplementedError("the program has no Combine");
  }
  // Only for Traits::MERGE; see `merge` in abi.h. Called from inside an `out`,
  // or before Reduce.
  virtual absl::Status Merge(std::span<char> /*held*/,
                             std::string_view /*later*/, bool& /*merged*/) {
    return absl::UnimplementedError("the program has no Merge");
  }

  // Only for Traits::own_partitioner. Called from inside an `out`.
  virtual absl::Status Partition(std::span<const Pair> /*pairs*/,
                                 uint32_t /*partitions*/, uint32_t* /*out*/) {
    return absl::UnimplementedError("the program has no partitioner");
  }

  // Whether a fault now, or the one just returned, is the fault of the chunk
  // last read, so that it can be narrowed down to a record.
  virtual bool MapsInStep() const { return false; }
  // The key that the user's code is on, or was on when it failed, if known.
  virtual std::optional<std::string_view> CurrentKey() const {
    return std::nullopt;
  }
};

// The steps of one plugin, or the one step that commands are.
using Programs = std::vector<std::unique_ptr<Program>>;

inline bool IsPlugin(const ProgramSpec& program) {
  return !program.has_commands() && !program.has_python();
}

// Whether `task` only sets its program up, before the steps that it follows.
inline bool IsSetUp(const Task& task) {
  return task.source_case() == Task::SOURCE_NOT_SET;
}

// Whether users get to see a counter of this name.
inline bool IsShownCounter(std::string_view name) {
  return !name.starts_with('.');
}

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_PROGRAM_H_
