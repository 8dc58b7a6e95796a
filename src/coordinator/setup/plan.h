// From what the user asked for to the steps that will do it.

#ifndef MILLRACE_COORDINATOR_SETUP_PLAN_H_
#define MILLRACE_COORDINATOR_SETUP_PLAN_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "base/progress.h"
#include "proto/journal.pb.h"

namespace millrace {

// For each step of a request, the parts of its program.
using StepPrograms = std::vector<std::vector<ProgramIdentity>>;

// Refuses a step that cannot take its settings or its input. It may read the
// input, and stops if `progress` is cancelled.
absl::StatusOr<Plan> MakePlan(const JobRequest& request,
                              const StepPrograms& programs,
                              Progress* progress = nullptr);

// For a job that is resumed with the request `now`. --max-rounds may differ
// only where it is a limit under a counter, so that a loop which ran out can go
// on.
bool HasSameRounds(const JobRequest& before, const JobRequest& now,
                   const Plan& plan);
std::shared_ptr<const Plan> WithRoundLimits(const JobRequest& now,
                                            std::shared_ptr<const Plan> plan);

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SETUP_PLAN_H_
