#include "coordinator/setup/job_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <limits>
#include <set>
#include <span>
#include <string_view>

#include "base/caller.h"
#include "base/host_port.h"
#include "base/log.h"
#include "base/status.h"
#include "cli/command_options.h"
#include "cli/options.h"
#include "coordinator/schedule/passes.h"
#include "coordinator/setup/output_options.h"
#include "coordinator/setup/python_steps.h"
#include "program/load/load_program.h"
#include "records/format/format.h"

namespace millrace {
namespace {

constexpr std::string_view kThen = "--then";
constexpr char kStepsHeading[] = "Each step";
constexpr char kCommandsHeading[] = "Each step of commands";

void AddStepOptions(CommandLine& command_line, StepOptions& step) {
  command_line.Heading(kStepsHeading);
  AddInputOptions(command_line, step.inputs, step.list_files);
  command_line.Texts("--include", "GLOB",
                     "In a folder, read only the files that match",
                     step.filter.include);
  command_line.Texts("--exclude", "GLOB",
                     "In a folder, leave out the files and folders that match",
                     step.filter.exclude);
  AddSettingOptions(command_line, step.spec);
  command_line.Number("-r,--reducers",
                      "Output files (default: 10, and more for large input)", 1,
                      kMostReducers, step.reducers);
  AddRecordOptions(command_line, step.spec);
  command_line.Text("--repeat-while", "COUNTER",
                    "Run the step again on its own output while it counts this",
                    step.repeat_while);
  command_line.Number("--max-rounds",
                      "Fail after so many rounds (default: 1000); without a "
                      "counter, run exactly so many",
                      1, std::numeric_limits<int>::max(), step.max_rounds);
  if (HasCaller()) {
    command_line.Option(
        "--python", "STEP", "", [&step](const std::string& text) {
          return ParsePythonStep(
              text, *step.spec.mutable_program()->mutable_python());
        });
  }
  // Only for the help: Parse has cut the arguments at each of these.
  command_line.Option(
      std::string(kThen), "STEP",
      "Run another PLUGIN or --mapper on the output; the options "
      "that follow are its own",
      [](const std::string& /*step*/) {
        return absl::InvalidArgumentError("write a space after it");
      });
  command_line.Heading(kCommandsHeading);
  AddCommandOptions(command_line,
                    *step.spec.mutable_program()->mutable_commands());
}

void AddSchedulerOptions(CommandLine& command_line, JobOptions& options) {
  command_line.Heading("Tasks");
  command_line.Number(
      "--skip-bad-records", "Leave out up to N records that a plugin fails on",
      0, std::numeric_limits<int>::max(), options.skip_bad_records);
  command_line.Size("--split-size", "Input for each map task", 1,
                    options.split_bytes);
  command_line.Duration("--task-timeout",
                        "Run a second copy of a task that is silent this long "
                        "(default: 10s)",
                        options.task_timeout);
  command_line.Flag(
      "--compress-scratch", "Compress map output and spills",
      [&options] { options.for_all_steps.set_compress_scratch(true); });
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

bool IsStandardInput(const std::string& name) {
  return name == "-" || name == "/dev/stdin" || name == "/dev/fd/0";
}

absl::Status CheckStep(StepOptions& step, bool is_first, bool needs_program) {
  ProgramSpec& program = *step.spec.mutable_program();
  if (program.has_python()) {
    program.clear_commands();
    if (!step.plugin.empty())
      step.inputs.insert(step.inputs.begin(), std::exchange(step.plugin, {}));
    return absl::OkStatus();
  }
  Commands& commands = *program.mutable_commands();
  if (commands.mapper().empty() && !commands.reducer().empty()) {
    commands.set_mapper("cat");
    commands.set_mapper_is_implied(true);
  }
  if (commands.mapper().empty()) {
    if (commands.ByteSizeLong() > 0) {
      return absl::InvalidArgumentError(
          "--allow-exit and --share-mapper need --mapper or --reducer");
    }
    program.clear_commands();
    if (needs_program && step.plugin.empty()) {
      return absl::InvalidArgumentError(
          "give a PLUGIN, such as wc, or --mapper");
    }
  } else {
    if (!step.plugin.empty()) {
      step.inputs.insert(step.inputs.begin(), std::exchange(step.plugin, {}));
    }
    InputFormat& format = *step.spec.mutable_input_format();
    commands.set_separator(format.separator());
    if (format.header() == InputFormat::UNSAID && !IsTable(format))
      format.clear_separator();
    MR_RETURN_IF_ERROR(LoadProgram(program).status());
  }
  if (!is_first || !step.inputs.empty() || !step.list_files.empty()) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "no INPUT was given; for standard input, give -");
}

// Returns whether `plugin` is one.
bool PrintPluginHelp(const std::string& program, const std::string& plugin) {
  ProgramSpec spec;
  spec.set_plugin(plugin);
  const absl::StatusOr<Programs> steps = LoadProgram(spec);
  if (!steps.ok()) return false;
  const ProgramIdentity& identity = steps->front()->identity();
  std::string text = identity.help().empty() ? "" : identity.help() + "\n";
  text += fmt::format("Usage: {} [OPTIONS] {} INPUT...\n\n", program, plugin);
  const Traits& traits = identity.traits();
  text += !traits.has_settings() ? "It does not declare its settings.\n"
          : traits.settings().known().empty()
              ? "It has no settings.\n"
              : "Settings, each given as -D NAME=VALUE:\n";
  for (const Setting& setting : traits.settings().known()) {
    text += fmt::format("  {:<10} {}\n", setting.name(), setting.value());
  }
  fmt::print("{}\nFor the options, see `{} --help`.\n", Printable(text),
             program);
  return true;
}

}  // namespace

CommandLine JobCommandLine::Declare(StepOptions& step) const {
  CommandLine command_line(usage_.program, usage_.description, usage_.examples);
  if (usage_.names_first_plugin || !parts_.empty()) {
    command_line.Text(
        "PLUGIN", "",
        "A .so file, or a bundled app such as wc; none with --mapper",
        step.plugin);
    command_line.HelpFor("PLUGIN", [this](const std::string& plugin) {
      return PrintPluginHelp(usage_.program, plugin);
    });
  }
  AddOutputOptions(command_line, options_.output_dir, options_.for_all_steps);
  AddDeliveryOptions(command_line, *options_.for_all_steps.mutable_delivery());
  command_line.Flag("--overwrite", "Replace existing output or unfinished work",
                    options_.overwrite);
  if (usage_.has_scheduler) {
    command_line.Flag("--resume", "Carry on with an unfinished job",
                      options_.resume);
  }
  if (usage_.add_own_options) usage_.add_own_options(command_line);
  AddStepOptions(command_line, step);
  if (usage_.has_scheduler) AddSchedulerOptions(command_line, options_);
  return command_line;
}

std::optional<int> JobCommandLine::Parse(int argc, const char* const* argv) {
  std::vector<std::vector<const char*>> steps = {{argv[0]}};
  bool options_ended = false;
  for (const char* argument : std::span(argv + 1, argc - 1)) {
    options_ended |= std::string_view(argument) == "--";
    if (argument == kThen && !options_ended) {
      steps.push_back({argv[0]});
    } else {
      steps.back().push_back(argument);
    }
  }

  std::optional<int> exit;
  std::string report;
  for (const std::vector<const char*>& arguments : steps) {
    parts_.push_back(Declare(options_.steps.emplace_back()));
    exit = parts_.back().Parse(arguments.size(), arguments.data());
    report = parts_.back().ValueOf("--report").value_or(report);
    if (exit) break;
  }
  if (exit == 0) return exit;
  const absl::Status usage =
      exit ? absl::InvalidArgumentError("the command line is not valid")
           : Check();
  if (usage.ok()) return std::nullopt;
  options_.display.report = report;
  ReportFailedStart(options_, usage);
  return exit ? *exit : parts_[0].UsageError(MessageOf(usage));
}

absl::Status JobCommandLine::Check() {
  std::set<std::string> given;
  bool has_plugin = false;
  int readers_of_stdin = 0;
  for (size_t i = 0; i < parts_.size(); ++i) {
    for (const auto& [name, heading] : parts_[i].Given()) {
      if (heading == kStepsHeading || heading == kCommandsHeading ||
          given.insert(name).second) {
        continue;
      }
      return absl::InvalidArgumentError(
          name + " is an option of the whole job, and is given twice");
    }
    StepOptions& step = options_.steps[i];
    const absl::Status status =
        CheckStep(step, i == 0, i > 0 || usage_.names_first_plugin);
    MR_RETURN_IF_ERROR(
        parts_.size() == 1
            ? status
            : WithContext(status, fmt::format("step {}", i + 1)));
    has_plugin |= !step.spec.program().has_commands();
    readers_of_stdin += std::ranges::count_if(step.inputs, IsStandardInput) +
                        std::ranges::count_if(step.list_files, IsStandardInput);
  }
  MR_RETURN_IF_ERROR(
      SettleOutput(given.contains("--output"), usage_.can_print, options_));
  if (readers_of_stdin > 1) {
    return absl::InvalidArgumentError(
        "standard input is named twice, but can be read only once; save it to "
        "a file");
  }
  if (has_plugin || options_.skip_bad_records == 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "--skip-bad-records needs a plugin: there is no telling which record "
      "a command failed on");
}

void ReportFailedStart(const JobOptions& options, const absl::Status& error) {
  SaveEarlyReport(options.display, {.state = JobSnapshot::State::kFailed,
                                    .output_dir = ShownOutput(options),
                                    .error = MessageOf(error),
                                    .date = std::time(nullptr)})
      .IgnoreError();  // The user needs the first error.
}

}  // namespace millrace
