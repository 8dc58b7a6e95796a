#include "engine/task/fit_step.h"

#include <fmt/core.h>

#include <algorithm>

#include "absl/strings/str_split.h"
#include "records/format/format.h"

namespace millrace {
namespace {

absl::Status CheckSettings(const ProgramIdentity& program,
                           const StepSpec& spec) {
  if (!program.traits().has_settings()) return absl::OkStatus();
  const auto& known = program.traits().settings().known();
  for (const Setting& given : spec.settings()) {
    if (std::ranges::count(known, given.name(), &Setting::name) > 0) continue;
    std::string message =
        fmt::format("{} has no setting {}; {}", program.name(), given.name(),
                    known.empty() ? "it has none" : "it has:");
    for (const Setting& setting : known) {
      message += fmt::format("\n  {}: {}", setting.name(), setting.value());
    }
    return absl::InvalidArgumentError(message);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status FitStep(const ProgramIdentity& program, StepSpec& spec) {
  MR_RETURN_IF_ERROR(CheckSettings(program, spec));
  MR_ASSIGN_OR_RETURN(*spec.mutable_input_format(),
                      FormatFor(program.traits(), spec.input_format()));
  const Traits& traits = program.traits();
  if (traits.takes_rows()) {
    for (const Setting& setting : spec.settings()) {
      for (const auto word : absl::StrSplit(
               setting.value(), absl::ByAnyChar(",:"), absl::SkipEmpty())) {
        spec.mutable_input_format()->add_likely_names(std::string(word));
      }
    }
  }
  if (!traits.gives_rows()) return absl::OkStatus();
  // A job's plan has chosen already. Elsewhere there is no file's name to go
  // by.
  if (const InputFormat::Records kind = spec.input_format().records();
      !spec.has_rows()) {
    spec.mutable_rows()->set_records(kind == InputFormat::TSV ||
                                             kind == InputFormat::JSONL
                                         ? kind
                                         : InputFormat::CSV);
  }
  spec.mutable_rows()->set_is_output(true);
  return absl::OkStatus();
}

}  // namespace millrace
