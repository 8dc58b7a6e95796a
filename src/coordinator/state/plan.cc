#include "coordinator/state/plan.h"

#include <algorithm>

#include "engine/task/fit_job.h"
#include "records/format/format.h"
#include "records/listing/splits.h"

namespace millrace {
namespace {

uint32_t DefaultReducers(const Plan& plan) {
  constexpr uint64_t kBytesForEach = 64 << 20;
  uint64_t bytes = 0;
  for (const Split& split : plan.splits()) bytes += EstimateRecordBytes(split);
  const uint64_t wanted = bytes / kBytesForEach;
  if (wanted <= 10) return 10;
  // Reduces are of one size, so a last round that is not full idles workers.
  return std::min<uint64_t>((wanted + 7) / 8 * 8, 1000);
}

// In sorted input a split that is not sampled is a gap in what we know of the
// keys, so each partition gets several sampled splits.
void PlanSamples(Plan& plan) {
  const uint64_t splits = plan.splits_size();
  const uint64_t tasks =
      std::min<uint64_t>(splits, std::max(64U, 8 * plan.reducers()));
  const uint64_t keys = std::max(10'000U, 100 * plan.reducers());
  for (uint64_t i = 0; i < tasks; ++i) {
    plan.add_sampled_splits((2 * i + 1) * splits / (2 * tasks));
  }
  plan.set_sample_keys(std::min<uint64_t>((keys + tasks - 1) / tasks, 10'000));
}

}  // namespace

absl::StatusOr<Plan> MakePlan(const JobRequest& request,
                              const ProgramIdentity& program,
                              Progress* progress) {
  const Traits& traits = program.traits();
  Plan plan;
  *plan.mutable_job() = request.job();
  *plan.mutable_program() = program;
  plan.set_release(MILLRACE_VERSION);
  MR_RETURN_IF_ERROR(FitJob(program, *plan.mutable_job()));
  const InputFormat& format = plan.job().input_format();
  Listing listing = {.files = {request.files().begin(), request.files().end()},
                     .inputs = request.inputs()};
  MR_ASSIGN_OR_RETURN(
      std::vector<Split> splits,
      PlanSplits(std::move(listing), traits, format, request.split_bytes(),
                 request.wanted_splits(), progress));
  for (Split& split : splits) *plan.add_splits() = std::move(split);
  if (traits.has_reduce()) {
    plan.set_reducers(request.reducers() > 0 ? request.reducers()
                                             : DefaultReducers(plan));
  }
  if (traits.total_order() && plan.reducers() > 1) PlanSamples(plan);
  return plan;
}

}  // namespace millrace
