#include "coordinator/setup/row_formats.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/status.h"
#include "engine/task/fit_step.h"
#include "records/format/format.h"
#include "records/format/split_reader.h"
#include "store/stored_file.h"

namespace millrace {
namespace {

using Parts = std::vector<ProgramIdentity>;

// How each input of a step is written, as far as its first file tells. Only
// with `needs_numbers` is a file read whose name says what it is.
absl::StatusOr<std::vector<RowFormat>> FormatsOfInputs(
    const StepRequest& request, const ProgramIdentity& program,
    const Plan& plan, bool needs_numbers) {
  StepSpec spec = request.spec();
  MR_RETURN_IF_ERROR(FitStep(program, spec));
  const InputFormat& format = spec.input_format();
  std::vector<RowFormat> inputs;
  if (!IsTable(format)) return inputs;
  if (!plan.steps().empty() &&
      plan.steps().rbegin()->spec().rows().is_output()) {
    inputs.push_back(plan.steps().rbegin()->spec().rows());
  }
  std::optional<uint32_t> last_input;
  for (const Piece& first : request.files()) {
    const uint32_t number = program.traits().inputs() > 0 ? first.input() : 0;
    if (std::exchange(last_input, number) == number) continue;
    RowFormat& input = inputs.emplace_back();
    input.set_records(format.records() != InputFormat::TABLE
                          ? format.records()
                          : TableKindOfName(first.name()));
    input.set_has_no_header(format.header() == InputFormat::ABSENT);
    input.set_decimal_mark(format.decimal_mark());
    if (input.records() != InputFormat::TABLE && !needs_numbers) continue;
    MR_ASSIGN_OR_RETURN(const StoredFile file, InputFinder("").Open(first));
    MR_ASSIGN_OR_RETURN(const TableLayout layout, ReadLayout(file, format));
    input.set_has_local_numbers(layout.separator() == ';');
    if (input.records() == InputFormat::TABLE)
      input.set_records(layout.separator() == '\t' ? InputFormat::TSV
                                                   : layout.records());
  }
  if (!inputs.empty()) return inputs;
  inputs.emplace_back().set_records(format.records() != InputFormat::TABLE
                                        ? format.records()
                                        : InputFormat::CSV);
  inputs[0].set_has_no_header(format.header() == InputFormat::ABSENT);
  return inputs;
}

}  // namespace

InputFormat::Records AskedFormat(const Delivery& delivery) {
  return delivery.format() != InputFormat::LINES
             ? delivery.format()
             : TableKindOfName(delivery.file());
}

absl::StatusOr<std::optional<RowFormat>> ChooseRowFormat(
    const JobRequest& request, const StepPrograms& programs, int index,
    const Plan& plan) {
  const StepRequest& step = request.steps(index);
  if (step.spec().program().has_python())
    return std::nullopt;  // It has chosen.
  const Parts& parts = programs[index];
  const Delivery& delivery = step.spec().delivery();
  const auto gives_rows = [](const Parts& it) {
    return it.back().traits().gives_rows();
  };
  const bool is_last = index + 1 == request.steps_size();
  if (is_last && delivery.format() != InputFormat::LINES &&
      !gives_rows(parts)) {
    return absl::InvalidArgumentError(
        "--format is for rows, but with these settings the job writes lines");
  }
  if (std::ranges::none_of(parts, [](auto& part) {
        return part.traits().takes_rows() || part.traits().gives_rows();
      })) {
    return std::nullopt;
  }

  const bool copies = parts[0].traits().column_need() != Traits::NO_COLUMNS;
  MR_ASSIGN_OR_RETURN(
      const std::vector<RowFormat> inputs,
      FormatsOfInputs(step, parts[0], plan, copies && !is_last));
  RowFormat format;
  format.set_records(inputs.empty() ? InputFormat::CSV : inputs[0].records());
  format.set_has_no_header(copies && !inputs.empty() &&
                           inputs[0].has_no_header());
  bool reads_json = false;
  for (const RowFormat& input : inputs) {
    reads_json |= input.records() == InputFormat::JSONL;
    if (copies && input.has_local_numbers()) format.set_has_local_numbers(true);
    if (copies && !input.decimal_mark().empty())
      format.set_decimal_mark(input.decimal_mark());
  }

  // Only JSON keeps nested fields, and numbers apart from text. So a step
  // writes it for the next if it has the former, or makes the latter on the way
  // to JSON.
  const InputFormat::Records asked = AskedFormat(delivery);
  const bool only_rows_follow = std::all_of(
      programs.begin() + index + 1, programs.end(), [&](const Parts& later) {
        return later[0].traits().takes_rows() && gives_rows(later);
      });
  if (is_last && asked != InputFormat::TABLE) {
    format.set_records(asked);
  } else if (!is_last && only_rows_follow &&
             (copies ? reads_json : asked == InputFormat::JSONL)) {
    format.set_records(InputFormat::JSONL);
  }
  return format;
}

}  // namespace millrace
