#include "program/command/command_environment.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"

namespace millrace {
namespace {

std::string VariableName(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return name;
}

absl::Status OnlyAVariable(std::string_view setting, std::string_view option) {
  return absl::InvalidArgumentError(fmt::format(
      "-D {} only sets a variable; use {} for that", setting, option));
}

}  // namespace

ChildProcess::Variables TaskVariables(const TaskContext& context) {
  const StepSpec& spec = context.spec;
  const Task& task = context.task;
  ChildProcess::Variables variables;
  for (const Setting& setting : spec.settings()) {
    variables[VariableName(setting.name())] = setting.value();
  }
  for (const SideFile& file : spec.side_files()) {
    variables[VariableName("millrace_side_" + file.name())] = file.path();
  }
  const bool is_map = !task.has_partition();
  const std::string pass =
      task.step() == 0 && task.round().number() <= 1
          ? ""
          : fmt::format("s{}r{}", task.step() + 1, task.round().number());
  const std::string id = fmt::format("{}{}_{}_{:06}", spec.job_id(), pass,
                                     is_map ? 'm' : 'r', task.index());
  variables["millrace_round"] = std::to_string(task.round().number());
  for (const CounterValue& counter : task.round().last_counters()) {
    variables[VariableName("millrace_last_" + counter.name())] =
        std::to_string(counter.value());
  }
  variables["mapreduce_job_id"] = "job_" + spec.job_id();
  variables["mapreduce_task_id"] = "task_" + id;
  variables["mapreduce_task_attempt_id"] =
      fmt::format("attempt_{}_{}", id, task.attempt().serial());
  variables["mapreduce_task_partition"] = std::to_string(task.index());
  variables["mapreduce_task_ismap"] = is_map ? "true" : "false";
  return variables;
}

ChildProcess::Variables WithInputVariables(ChildProcess::Variables variables,
                                           const Chunk& chunk) {
  variables["mapreduce_map_input_file"] = View(chunk.file);
  variables["map_input_file"] = View(chunk.file);
  variables["mapreduce_map_input_start"] = std::to_string(chunk.piece_offset);
  variables["mapreduce_map_input_length"] = std::to_string(chunk.piece_length);
  return variables;
}

absl::Status CheckHadoopSettings(const TaskContext& context) {
  const StepSpec& spec = context.spec;
  const Commands& commands = spec.program().commands();
  struct Counterpart {
    std::string_view setting;
    std::string_view option;
    bool given;
  };
  const bool separator = !commands.separator().empty();
  const bool partition = commands.partition_fields() > 0;
  const bool order = !commands.sort_order().empty();
  const std::array<Counterpart, 7> counterparts = {{
      {"stream.map.output.field.separator", "--separator", separator},
      {"stream.num.map.output.key.fields", "--key-fields",
       commands.key_fields() > 0},
      {"mapreduce.partition.keypartitioner.options", "--partition-fields",
       partition},
      {"mapred.text.key.partitioner.options", "--partition-fields", partition},
      {"num.key.fields.for.partition", "--partition-fields", partition},
      {"mapreduce.partition.keycomparator.options", "--sort", order},
      {"mapred.text.key.comparator.options", "--sort", order},
  }};
  if (commands.reducer().empty()) return absl::OkStatus();
  const uint32_t partitions =
      std::max(context.task.partition().count(),
               context.task.sink().partitions().count());
  for (const Setting& setting : spec.settings()) {
    if (partitions > 0 &&
        (setting.name() == "mapreduce.job.reduces" ||
         setting.name() == "mapred.reduce.tasks") &&
        setting.value() != std::to_string(partitions)) {
      return OnlyAVariable(setting.name(),
                           setting.value() == "0" ? "no --reducer" : "-r");
    }
  }
  for (const auto& [setting, option, given] : counterparts) {
    if (!given &&
        std::ranges::count(spec.settings(), setting, &Setting::name) > 0) {
      return OnlyAVariable(setting, option);
    }
  }
  return absl::OkStatus();
}

}  // namespace millrace
