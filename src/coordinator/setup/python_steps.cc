#include "coordinator/setup/python_steps.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/status.h"
#include "coordinator/setup/row_formats.h"
#include "google/protobuf/text_format.h"
#include "records/format/format.h"
#include "store/folders.h"

namespace millrace {
namespace {

bool IsNamedAsTable(const Piece& file) {
  return file.is_table() || TableKindOfName(file.name()) != InputFormat::TABLE;
}

absl::StatusOr<PythonStep::Records> RecordsByName(const StepRequest& request) {
  const auto& files = request.files();
  const auto table = std::ranges::find_if(files, IsNamedAsTable);
  const auto other = std::ranges::find_if_not(files, IsNamedAsTable);
  if (table == files.end()) return PythonStep::PLAIN;
  if (other == files.end()) return PythonStep::ROWS;
  return absl::InvalidArgumentError(fmt::format(
      "by their names, {} would give dicts and {} would give lines; choose "
      "files with a pattern, or say what they all hold with --records",
      table->name(), other->name()));
}

// That of the first table that the job reads. Only JSON holds any dict.
InputFormat::Records FormatOfInput(const JobRequest& job) {
  for (const StepRequest& step : job.steps()) {
    if (step.spec().program().python().records() != PythonStep::ROWS ||
        step.files().empty()) {
      continue;
    }
    const InputFormat& format = step.spec().input_format();
    const InputFormat::Records kind =
        IsTable(format) ? format.records()
                        : TableKindOfName(step.files(0).name());
    if (kind != InputFormat::TABLE) return kind;
  }
  return InputFormat::JSONL;
}

}  // namespace

absl::Status ParsePythonStep(const std::string& text, PythonStep& step) {
  return google::protobuf::TextFormat::ParseFromString(text, &step)
             ? absl::OkStatus()
             : absl::InvalidArgumentError(
                   "the package and mrrun are of different releases");
}

absl::Status SettlePythonStep(const Places& places, JobRequest& job) {
  StepRequest& request = *job.mutable_steps()->rbegin();
  StepSpec& spec = *request.mutable_spec();
  PythonStep& step = *spec.mutable_program()->mutable_python();
  step.set_code(Places(RealPath(places.result())).python_code());
  if (step.records() == PythonStep::AS_NAMED) {
    MR_ASSIGN_OR_RETURN(const auto records, RecordsByName(request));
    step.set_records(records);
  }
  if (step.output() != PythonStep::TEXT) return absl::OkStatus();

  const InputFormat::Records asked = AskedFormat(spec.delivery());
  RowFormat& rows = *spec.mutable_rows();
  rows.set_is_asked_for(asked != InputFormat::TABLE);
  rows.set_records(rows.is_asked_for() ? asked : FormatOfInput(job));
  rows.set_is_output(true);
  rows.set_may_be_lines(true);
  step.set_writes_in_two_parts(rows.records() != InputFormat::JSONL ||
                               spec.delivery().kind() == Delivery::BY_KEY);
  return absl::OkStatus();
}

}  // namespace millrace
