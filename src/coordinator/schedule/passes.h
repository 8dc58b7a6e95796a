// Which pass comes next, and the stages that it has.

#ifndef MILLRACE_COORDINATOR_SCHEDULE_PASSES_H_
#define MILLRACE_COORDINATOR_SCHEDULE_PASSES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/schedule/stage_table.h"
#include "program/program.h"
#include "proto/journal.pb.h"
#include "status/snapshot.h"

namespace millrace {

inline constexpr uint32_t kFewestReducers = 10;  // By default.

// The output of the last stage of an earlier pass.
struct StepOutput {
  uint32_t stage = 0;
  std::vector<HandedFile> files;  // One for each of its tasks.
};

// The pass that follows `last`, which wrote no result, without its stages.
// `counter` is the value in this round of the counter of last's loop, if any.
// Fails if the loop is out of rounds.
absl::StatusOr<Pass> PassAfter(const Plan& plan, const Pass& last,
                               int64_t counter);

absl::Status OutOfRounds(const Loop& loop, int64_t counter);

// After a round that ends with `step`. A misspelt --repeat-while looks like a
// loop with nothing to do: this fails if a name like it was `counted`, and
// otherwise gives a warning, or nothing.
absl::StatusOr<std::string> DoubtCounter(const StepPlan& step,
                                         const Counters& counted);

// The steps whose output `pass` reads, in the order of its inputs.
std::vector<uint32_t> StepsReadBy(const Plan& plan, const Pass& pass);

// Whether `pass`, or one that may follow it, reads the output of `step`.
bool IsStillRead(const Plan& plan, const Pass& pass, uint32_t step);

// Whether `pass` is the first of a round, or is in no loop.
bool StartsRound(const Plan& plan, const Pass& pass);
// Whether Round.counters_so_far start afresh with it.
bool StartsProgram(const Plan& plan, const Pass& pass);

// Gives `pass` its stages. `inputs` are the outputs of StepsReadBy. Fails if
// the step cannot take them.
absl::Status PlanStages(const Plan& plan, const std::vector<StepOutput>& inputs,
                        Pass& pass);

JobSnapshot::Step DescribeStep(const Plan& plan, uint32_t step);

// What a message about `pass` starts with; see StepPrefix.
std::string PassPrefix(const Plan& plan, const Pass& pass);

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SCHEDULE_PASSES_H_
