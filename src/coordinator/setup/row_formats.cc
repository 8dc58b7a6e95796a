#include "coordinator/setup/row_formats.h"

#include <algorithm>

#include "base/status.h"
#include "records/format/format.h"
#include "records/format/split_reader.h"
#include "store/stored_file.h"

namespace millrace {
namespace {

using Parts = std::vector<ProgramIdentity>;

// What --format or the name of --output-file asks for, or else TABLE.
InputFormat::Records AskedFormat(const Delivery& delivery) {
  return delivery.format() != InputFormat::LINES
             ? delivery.format()
             : TableKindOfName(delivery.file());
}

absl::StatusOr<InputFormat::Records> FormatOfInput(const StepRequest& request,
                                                   const Traits& traits,
                                                   const Plan& plan) {
  MR_ASSIGN_OR_RETURN(const InputFormat format,
                      FormatFor(traits, request.spec().input_format()));
  if (!IsTable(format)) return InputFormat::CSV;
  if (!plan.steps().empty() &&
      plan.steps().rbegin()->spec().rows().is_output()) {
    return plan.steps().rbegin()->spec().rows().records();
  }
  if (format.records() != InputFormat::TABLE) return format.records();
  if (request.files().empty()) return InputFormat::CSV;
  const Piece& first = request.files(0);
  if (const InputFormat::Records named = TableKindOfName(first.name());
      named != InputFormat::TABLE)
    return named;
  MR_ASSIGN_OR_RETURN(const StoredFile file, InputFinder("").Open(first));
  MR_ASSIGN_OR_RETURN(const TableLayout layout, ReadLayout(file, format));
  return layout.separator() == '\t' ? InputFormat::TSV : layout.records();
}

}  // namespace

absl::StatusOr<std::optional<RowFormat>> ChooseRowFormat(
    const JobRequest& request, const StepPrograms& programs, int index,
    const Plan& plan) {
  const StepRequest& step = request.steps(index);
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

  const Traits& first = parts[0].traits();
  RowFormat format;
  format.set_has_no_header(step.spec().input_format().header() ==
                               InputFormat::ABSENT &&
                           first.column_need() != Traits::NO_COLUMNS);
  // Only JSON can tell a number from text, so on the way to it all steps write
  // it.
  const InputFormat::Records asked = AskedFormat(delivery);
  const bool leads_to_json =
      asked == InputFormat::JSONL &&
      std::all_of(programs.begin() + index + 1, programs.end(),
                  [&](const Parts& later) {
                    return later[0].traits().takes_rows() && gives_rows(later);
                  }) &&
      !format.has_no_header();
  if (leads_to_json || (is_last && asked != InputFormat::TABLE)) {
    format.set_records(asked);
  } else {
    MR_ASSIGN_OR_RETURN(const InputFormat::Records kind,
                        FormatOfInput(step, first, plan));
    format.set_records(kind);
  }
  return format;
}

}  // namespace millrace
