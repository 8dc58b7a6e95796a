// What the passes of a job add up to. It is all that remains of those whose
// files are gone.

#ifndef MILLRACE_COORDINATOR_SCHEDULE_JOB_TOTALS_H_
#define MILLRACE_COORDINATOR_SCHEDULE_JOB_TOTALS_H_

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/schedule/stage_table.h"
#include "status/snapshot.h"

namespace millrace {

struct JobTotals {
  // Before the stages of `pass` are added.
  void Start(const Plan& plan, const Pass& pass);
  // Adds the figures of a stage, which then counts as over if `is_over`.
  void Add(const StageTable& stage, bool in_loop, bool is_over);
  // Adds the messages for the records that it skipped.
  void AddSkipped(const StageTable& stage);
  void Describe(JobSnapshot& snapshot) const;

  Counters counters;
  Counters of_program;  // See Round.counters_so_far.
  Counters this_round;
  Counters last_round;
  Counters of_loops;  // Each counter of a loop, in that loop's latest round.
  struct Skipped {
    std::string message;
    // The step whose own file it is in. Otherwise, it was handed over.
    std::optional<uint32_t> step;
  };
  std::vector<Skipped> skipped;

  // As in JobSnapshot.
  std::vector<JobSnapshot::StageTotals> stages;
  std::array<JobSnapshot::StageTotals, JobSnapshot::kPhases> phases;
  TaskStats input;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SCHEDULE_JOB_TOTALS_H_
