// The command line of a job, which mrrun, mrcoordinator and mrsequential share:
//
//   [OPTIONS] STEP INPUT... [--then STEP [INPUT]...]...
//
// The options of the whole job may stand anywhere, and each only once.

#ifndef MILLRACE_COORDINATOR_SETUP_JOB_OPTIONS_H_
#define MILLRACE_COORDINATOR_SETUP_JOB_OPTIONS_H_

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "cli/command_line.h"
#include "proto/job.pb.h"
#include "status/job_display.h"
#include "store/walk.h"

namespace millrace {

struct StepOptions {
  // With neither this nor commands, the first worker brings the plugin.
  std::string plugin;
  std::vector<std::string> inputs;
  std::vector<std::string> list_files;
  NameFilter filter;
  StepSpec spec;
  int reducers = 0;
  std::string repeat_while;
  int max_rounds = 0;
};

struct JobOptions {
  std::deque<StepOptions> steps;
  StepSpec for_all_steps;
  // For a result that is not a folder, this is one of the job's own.
  std::string output_dir = ".";
  bool overwrite = false;

  uint64_t split_bytes = 0;
  std::chrono::milliseconds task_timeout = std::chrono::seconds(10);
  int skip_bad_records = 0;
  bool resume = false;
  std::string listen;
  DisplayOptions display;

  // Not from the command line.
  int expected_workers = 1;
  std::string
      python_code;  // It may hold secrets, so the journal has only its path.
};

// How one of the programs differs.
struct JobUsage {
  std::string program;
  std::string description;
  std::string examples;
  bool names_first_plugin = true;
  bool can_print = true;      // Its result, for -o -.
  bool has_scheduler = true;  // And so tasks, a journal and displays.
  std::function<void(CommandLine&)> add_own_options;
};

class JobCommandLine {
 public:
  // `options` must outlive it.
  JobCommandLine(JobUsage usage, JobOptions& options)
      : usage_(std::move(usage)), options_(options) {}

  // As CommandLine::Parse. Bad usage gets a failed report too.
  [[nodiscard]] std::optional<int> Parse(int argc, const char* const* argv);

  // After Parse: one for each step.
  const std::vector<CommandLine>& parts() const { return parts_; }

 private:
  CommandLine Declare(StepOptions& step) const;
  absl::Status Check();

  const JobUsage usage_;
  JobOptions& options_;
  std::vector<CommandLine> parts_;
};

// For a job that fails before it runs: saves its --report, if that can be done.
void ReportFailedStart(const JobOptions& options, const absl::Status& error);

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SETUP_JOB_OPTIONS_H_
