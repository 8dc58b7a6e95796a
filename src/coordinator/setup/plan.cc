#include "coordinator/setup/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/status.h"
#include "coordinator/schedule/passes.h"
#include "coordinator/setup/row_formats.h"
#include "engine/task/fit_step.h"
#include "records/format/format.h"
#include "records/listing/splits.h"
#include "status/findings.h"

namespace millrace {
namespace {

// A loop that never settles must not run all night unnoticed.
constexpr uint32_t kDefaultMaxRounds = 1000;

uint32_t MaxRoundsOf(const StepRequest& request) {
  return request.max_rounds() > 0 ? request.max_rounds() : kDefaultMaxRounds;
}

// `first` is the step that the first part of the request's program became.
absl::Status PlanLoops(const StepRequest& request, uint32_t first, Plan& plan) {
  const uint32_t end = plan.steps_size();
  Loop loop;
  loop.set_max_rounds(MaxRoundsOf(request));
  bool repeats_by_itself = false;
  for (uint32_t i = first; i < end; ++i) {
    loop.set_counter(plan.steps(i).program().traits().repeat_while());
    if (loop.counter().empty()) continue;
    repeats_by_itself = true;
    loop.set_first_step(i);
    loop.set_last_step(i);
    *plan.mutable_steps(i)->mutable_loop() = loop;
  }
  if (repeats_by_itself && !request.repeat_while().empty()) {
    return absl::InvalidArgumentError(
        "this plugin repeats by itself, so it takes no --repeat-while");
  }
  if (!repeats_by_itself &&
      (!request.repeat_while().empty() || request.max_rounds() > 0)) {
    const PythonStep& python = request.spec().program().python();
    loop.set_first_step(python.has_loop_start() ? python.loop_start() : first);
    loop.set_last_step(end - 1);
    loop.set_counter(request.repeat_while());
    for (uint32_t i = loop.first_step(); i < end; ++i)
      *plan.mutable_steps(i)->mutable_loop() = loop;
  }
  if (first == 0 && plan.steps(0).has_loop() &&
      plan.steps(0).program().traits().inputs() > 1) {
    return absl::InvalidArgumentError(
        "this plugin takes several inputs, and its second round would have "
        "only one; make it a later step, whose own INPUT is read in every "
        "round");
  }
  return absl::OkStatus();
}

// `step` has its spec, its program and the steps that it reads.
absl::Status PlanInput(const StepRequest& request, StepPlan& step,
                       Progress* progress) {
  StepSpec& spec = *step.mutable_spec();
  const bool is_first_part = spec.program().part() == 0;
  if (!is_first_part) {
    // --records and --encoding are for the plugin's input, not for its own
    // text.
    InputFormat own;
    own.set_encoding(Decoded(spec.input_format()).encoding());
    own.set_max_record_bytes(spec.input_format().max_record_bytes());
    *spec.mutable_input_format() = std::move(own);
  }
  MR_RETURN_IF_ERROR(FitStep(step.program(), spec));

  Listing listing = {.inputs = static_cast<uint32_t>(step.reads_size())};
  if (is_first_part) {
    listing.files.assign(request.files().begin(), request.files().end());
    for (Piece& file : listing.files)
      file.set_input(file.input() + listing.inputs);
    listing.inputs += request.inputs();
  }
  const PythonStep& python = spec.program().python();
  if (is_first_part && python.units() > 0) {
    for (uint32_t i = 0; i < python.units(); ++i) step.add_splits();
    return absl::OkStatus();
  }
  if (python.first_bytes() > 0) {
    MR_ASSIGN_OR_RETURN(const bool has_more,
                        KeepFirstBytes(python.first_bytes(),
                                       spec.input_format(), listing.files));
    step.set_leaves_input_unread(has_more);
  }
  const bool needs_splits = !listing.files.empty() || step.reads().empty();
  MR_ASSIGN_OR_RETURN(std::vector<Split> splits,
                      PlanSplits(std::move(listing), step.program().traits(),
                                 spec.input_format(), request.split_bytes(),
                                 request.wanted_splits(), progress));
  if (!needs_splits) return absl::OkStatus();
  for (Split& split : splits) *step.add_splits() = std::move(split);
  return absl::OkStatus();
}

absl::Status AddSteps(const JobRequest& job, const StepPrograms& programs,
                      int index, Plan& plan, Progress* progress) {
  const StepRequest& request = job.steps(index);
  const std::vector<ProgramIdentity>& parts = programs[index];
  const int number = index + 1;
  MR_ASSIGN_OR_RETURN(const std::optional<RowFormat> rows,
                      ChooseRowFormat(job, programs, index, plan));
  const uint32_t first = plan.steps_size();
  for (uint32_t part = 0; part < parts.size(); ++part) {
    StepPlan& step = *plan.add_steps();
    step.set_number(parts.size() == 1 ? std::to_string(number)
                                      : fmt::format("{}.{}", number, part + 1));
    *step.mutable_spec() = request.spec();
    step.mutable_spec()->mutable_program()->set_part(part);
    if (rows) *step.mutable_spec()->mutable_rows() = *rows;
    *step.mutable_program() = parts[part];
    step.set_reducers(request.reducers());
    step.set_split_bytes(request.split_bytes());
    step.set_wanted_splits(request.wanted_splits());
    if (const ProgramSpec& program = request.spec().program();
        part == 0 && program.has_python()) {
      *step.mutable_reads() = program.python().reads();
    } else if (part == 0 && first > 0) {
      step.add_reads(first - 1);
    }
    for (const uint32_t read : parts[part].traits().reads())
      step.add_reads(first + read);
    MR_RETURN_IF_ERROR(PlanInput(request, step, progress));
  }
  return PlanLoops(request, first, plan);
}

// The steps that repeat under a counter, each with the request's step for it.
std::map<int, int> LimitedSteps(const Plan& plan) {
  std::map<int, int> limited;
  for (int step = 0, asked = -1; step < plan.steps_size(); ++step) {
    if (plan.steps(step).spec().program().part() == 0) ++asked;
    if (!plan.steps(step).loop().counter().empty()) limited[step] = asked;
  }
  return limited;
}

}  // namespace

absl::StatusOr<Plan> MakePlan(const JobRequest& request,
                              const StepPrograms& programs,
                              Progress* progress) {
  Plan plan;
  plan.set_release(MILLRACE_VERSION);
  for (int i = 0; i < request.steps_size(); ++i) {
    absl::Status status = AddSteps(request, programs, i, plan, progress);
    if (status.ok()) continue;
    if (request.steps_size() == 1) return status;
    const JobSnapshot::Step step = {std::to_string(i + 1),
                                    programs[i][0].name()};
    return absl::Status(status.code(), StepPrefix(step, 1) + MessageOf(status));
  }
  return plan;
}

bool HasSameRounds(const JobRequest& before, const JobRequest& now,
                   const Plan& plan) {
  std::set<int> limited;
  for (const auto& [step, asked] : LimitedSteps(plan)) limited.insert(asked);
  for (int i = 0; i < now.steps_size(); ++i) {
    if (!limited.contains(i) &&
        before.steps(i).max_rounds() != now.steps(i).max_rounds()) {
      return false;
    }
  }
  return true;
}

std::shared_ptr<const Plan> WithRoundLimits(const JobRequest& now,
                                            std::shared_ptr<const Plan> plan) {
  const std::map<int, int> limited = LimitedSteps(*plan);
  if (limited.empty()) return plan;
  const auto changed = std::make_shared<Plan>(*plan);
  for (const auto& [step, asked] : limited) {
    changed->mutable_steps(step)->mutable_loop()->set_max_rounds(
        MaxRoundsOf(now.steps().at(asked)));
  }
  return changed;
}

}  // namespace millrace
