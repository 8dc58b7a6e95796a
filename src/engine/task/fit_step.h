// Checks a job against its program, the same way for every way of running one.

#ifndef MILLRACE_ENGINE_TASK_FIT_STEP_H_
#define MILLRACE_ENGINE_TASK_FIT_STEP_H_

#include "base/status.h"
#include "proto/job.pb.h"

namespace millrace {

// Refuses a setting that the program does not know and input that it cannot
// take, and gives `spec` the formats that the program needs.
absl::Status FitStep(const ProgramIdentity& program, StepSpec& spec);

}  // namespace millrace

#endif  // MILLRACE_ENGINE_TASK_FIT_STEP_H_
