// The options of a job, which mrcoordinator and mrrun share.

#ifndef MILLRACE_COORDINATOR_JOB_OPTIONS_H_
#define MILLRACE_COORDINATOR_JOB_OPTIONS_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "cli/command_line.h"
#include "proto/job.pb.h"
#include "records/listing/listing.h"
#include "status/job_display.h"

namespace millrace {

struct JobOptions {
  std::string output_dir = ".";
  InputList inputs;
  JobSpec job;
  int reducers = 0;
  uint64_t split_bytes = 0;
  std::chrono::milliseconds task_timeout = std::chrono::seconds(10);
  int skip_bad_records = 0;
  bool overwrite = false;
  bool resume = false;
  std::string listen;
  DisplayOptions display;

  // Not from the shared options:
  int expected_workers = 1;
  // If absent, the first worker to register brings it.
  std::optional<ProgramIdentity> program;
};

void AddJobOptions(CommandLine& command_line, JobOptions& options);

// After parsing: checks that the options go together, and sets `program` if it
// is commands. An error is bad usage.
absl::Status CheckJobOptions(JobOptions& options);

// For a job that fails before it runs: saves its --report, if that can be done.
void ReportFailedStart(const JobOptions& options, const absl::Status& error);

// CommandLine::Parse, and then `check`. Bad usage gets a failed report too.
[[nodiscard]] std::optional<int> ParseJobOptions(
    CommandLine& command_line, int argc, const char* const* argv,
    JobOptions& options, const std::function<absl::Status()>& check);

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_JOB_OPTIONS_H_
