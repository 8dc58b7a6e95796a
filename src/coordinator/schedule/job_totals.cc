#include "coordinator/schedule/job_totals.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "coordinator/schedule/passes.h"
#include "program/program.h"

namespace millrace {

void JobTotals::Start(const Plan& plan, const Pass& pass) {
  if (StartsProgram(plan, pass)) of_program.clear();
  // A later round meets the same bad records in the step's own files again.
  if (pass.stages(0).splits().with_own()) {
    std::erase_if(skipped,
                  [&](const Skipped& it) { return it.step == pass.step(); });
  }
  if (!StartsRound(plan, pass)) return;
  last_round = std::exchange(this_round, {});
  if (pass.round() == 1) last_round.clear();
}

void JobTotals::Add(const StageTable& stage, bool in_loop, bool is_over) {
  JobSnapshot::StageTotals totals = stage.totals;
  const JobSnapshot::Place place = totals.place;
  // What was not counted again in this round is 0 in it.
  for (const auto& [name, value] : last_round) this_round.try_emplace(name, 0);
  for (const auto& [name, value] : stage.counters()) {
    if (IsShownCounter(name)) counters[name] += value;
    of_program[name] += value;
    this_round[name] += value;
  }
  if (in_loop) {
    for (const auto& [name, value] : this_round) {
      if (IsShownCounter(name)) of_loops[name] = value;
    }
  }

  // Output that was lost after it had been read is not remade.
  if (is_over) totals.done = totals.tasks;
  if (place == JobSnapshot::Place{}) input = totals.stats;
  if (place.phase == JobSnapshot::kReduce) {
    totals.bytes = totals.bytes_done;
    const auto maps =
        std::ranges::find(stages, JobSnapshot::Place{place.step, place.round},
                          &JobSnapshot::StageTotals::place);
    if (totals.done < totals.tasks && maps != stages.end() &&
        maps->bytes_done > 0) {
      totals.bytes =
          1.0 * maps->bytes / maps->bytes_done * maps->stats.bytes_out();
    }
  }

  std::erase_if(stages, [&](const JobSnapshot::StageTotals& old) {
    return old.place.step == place.step && old.place.round != place.round;
  });
  stages.insert(std::ranges::find_if(stages,
                                     [&](const auto& other) {
                                       return other.place.step > place.step;
                                     }),
                totals);

  JobSnapshot::StageTotals& sum = phases[place.phase];
  sum.place.phase = place.phase;
  sum.tasks += totals.tasks;
  sum.done += totals.done;
  sum.retries += totals.retries;
  sum.bytes += totals.bytes;
  sum.bytes_done += totals.bytes_done;
  if (sum.started < 0) sum.started = totals.started;
  sum.ended = totals.ended;
  AddStats(totals.stats, +1, sum.stats);
}

void JobTotals::AddSkipped(const StageTable& stage) {
  for (uint32_t i = 0; i < stage.tasks().size(); ++i) {
    const TaskEntry& task = stage.tasks()[i];
    if (task.skipped == 0 || !task.result) continue;
    const bool is_own =
        std::cmp_greater_equal(i, stage.stage().splits().handed_size());
    const Success success = task.result->success();
    for (const BadRecord& skip : success.skipped()) {
      skipped.push_back(
          {skip.message(),
           is_own ? std::optional(stage.pass().step()) : std::nullopt});
    }
  }
}

void JobTotals::Describe(JobSnapshot& snapshot) const {
  snapshot.stages = stages;
  snapshot.phases = phases;
  snapshot.input = input;
  snapshot.counters.insert(counters.begin(), counters.end());
  snapshot.last_round.insert(of_loops.begin(), of_loops.end());
}

}  // namespace millrace
