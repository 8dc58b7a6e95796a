// From what the user asked for to the tasks that will do it.

#ifndef MILLRACE_COORDINATOR_STATE_PLAN_H_
#define MILLRACE_COORDINATOR_STATE_PLAN_H_

#include "base/progress.h"
#include "base/status.h"
#include "proto/journal.pb.h"

namespace millrace {

inline constexpr int kMostReducers = 10'000;

// It may read the input, and stops if `progress` is cancelled.
absl::StatusOr<Plan> MakePlan(const JobRequest& request,
                              const ProgramIdentity& program,
                              Progress* progress = nullptr);

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_STATE_PLAN_H_
