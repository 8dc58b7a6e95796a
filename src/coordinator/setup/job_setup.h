// What happens before a job's first task: listing its input, and deciding what
// becomes of the output and the unfinished work that are already in its folder.

#ifndef MILLRACE_COORDINATOR_SETUP_JOB_SETUP_H_
#define MILLRACE_COORDINATOR_SETUP_JOB_SETUP_H_

#include <memory>
#include <vector>

#include "coordinator/setup/job_options.h"
#include "coordinator/setup/plan.h"
#include "coordinator/state/journal.h"
#include "program/program.h"
#include "store/job_lock.h"

namespace millrace {

struct JobSetup {
  JobRequest request;
  // What is resumed. Empty at a plain start.
  JobHistory history;
  // The first is empty until a worker brings it, under mrcoordinator.
  StepPrograms programs;
  // Made from those, unless the history has one.
  std::shared_ptr<const Plan> new_plan;
  // The job to resume has committed its output, so there is nothing to do.
  bool finished = false;
  uint64_t hidden_inputs = 0;  // See Listing.
};

// The parts of each step's program; none for a plugin that a worker will bring.
absl::StatusOr<std::vector<Programs>> LoadSteps(const JobOptions& options);

// A refusal leaves output and unfinished work as they were.
absl::StatusOr<JobSetup> SetUpJob(const JobOptions& options,
                                  const std::vector<Programs>& programs,
                                  const JobLock& lock);

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SETUP_JOB_SETUP_H_
