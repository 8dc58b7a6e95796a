#include "coordinator/job_options.h"

#include <ctime>
#include <limits>

#include "base/host_port.h"
#include "cli/command_options.h"
#include "cli/options.h"
#include "coordinator/state/plan.h"
#include "program/command/command_program.h"
#include "rpc/address.h"

namespace millrace {

void AddJobOptions(CommandLine& command_line, JobOptions& options) {
  AddOutputOptions(command_line, options.output_dir, options.job);
  command_line.Number("-r,--reducers",
                      "Output files (default: 10, and more for large input)", 1,
                      kMostReducers, options.reducers);
  AddSettingOptions(command_line, options.job);
  command_line.Flag("--overwrite", "Replace existing output or unfinished work",
                    options.overwrite);
  command_line.Flag("--resume", "Carry on with an unfinished job",
                    options.resume);

  command_line.Heading("Input");
  AddInputOptions(command_line, options.inputs.inputs,
                  options.inputs.list_files);
  AddRecordOptions(command_line, options.job);
  command_line.Number("--skip-bad-records",
                      "Leave out up to N records that the plugin fails on", 0,
                      std::numeric_limits<int>::max(),
                      options.skip_bad_records);

  AddCommandOptions(command_line.app(), *options.job.mutable_commands());

  command_line.Heading("Tasks");
  command_line.Size("--split-size", "Input for each map task", 1,
                    options.split_bytes);
  command_line.Duration("--task-timeout",
                        "Run a second copy of a task that is silent this long "
                        "(default: 10s)",
                        options.task_timeout);
  command_line.Flag("--compress-scratch", "Compress map output and spills",
                    [&options] { options.job.set_compress_scratch(true); });
  command_line.Option("--listen", "HOST:PORT",
                      "Let workers on other hosts join, over TLS",
                      [&options](const std::string& text) {
                        options.listen = text;
                        return HostPort::Parse(text).status();
                      });

  command_line.Heading("Display");
  command_line.Text("--http", "[HOST:]PORT", "Serve a status page",
                    options.display.http);
  command_line.Text("--report", "FILE", "Save that page as .html or .json",
                    options.display.report);
  command_line.Flag("-q,--quiet", "Show no progress and no summary",
                    options.display.quiet);
}

absl::Status CheckJobOptions(JobOptions& options) {
  if (options.inputs.inputs.empty() && options.inputs.list_files.empty()) {
    return absl::InvalidArgumentError(
        "no INPUT was given; for standard input, give -");
  }
  if (options.job.commands().mapper().empty()) {
    options.job.clear_commands();
    return absl::OkStatus();
  }
  if (options.skip_bad_records > 0) {
    return absl::InvalidArgumentError(
        "--skip-bad-records needs a plugin: there is no telling which record "
        "a command failed on");
  }
  MR_ASSIGN_OR_RETURN(const auto program,
                      MakeCommandProgram(options.job.commands()));
  options.program = program->identity();
  return absl::OkStatus();
}

void ReportFailedStart(const JobOptions& options, const absl::Status& error) {
  SaveEarlyReport(options.display, {.state = JobSnapshot::State::kFailed,
                                    .output_dir = options.output_dir,
                                    .error = MessageOf(error),
                                    .date = std::time(nullptr)})
      .IgnoreError();  // The user needs the first error.
}

std::optional<int> ParseJobOptions(CommandLine& command_line, int argc,
                                   const char* const* argv, JobOptions& options,
                                   const std::function<absl::Status()>& check) {
  std::optional<int> exit = command_line.Parse(argc, argv);
  if (exit == 0) return exit;
  const absl::Status usage =
      exit ? absl::InvalidArgumentError("the command line is not valid")
           : check();
  if (usage.ok()) return std::nullopt;
  options.display.report = command_line.ValueOf("--report").value_or("");
  ReportFailedStart(options, usage);
  return exit ? *exit : command_line.UsageError(MessageOf(usage));
}

}  // namespace millrace
