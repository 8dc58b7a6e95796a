// Checks a job against its program, the same way for every way of running one.

#ifndef MILLRACE_ENGINE_TASK_FIT_JOB_H_
#define MILLRACE_ENGINE_TASK_FIT_JOB_H_

#include "base/status.h"
#include "proto/job.pb.h"

namespace millrace {

// Refuses a setting that the program does not know and input that it cannot
// take, and gives `job` the input format that the program needs.
absl::Status FitJob(const ProgramIdentity& program, JobSpec& job);

}  // namespace millrace

#endif  // MILLRACE_ENGINE_TASK_FIT_JOB_H_
