#include "program/plugin/row_host.h"

#include <algorithm>
#include <utility>

#include "text/column_names.h"

namespace millrace {

absl::StatusOr<uint32_t> RowHost::WantField(std::string_view name,
                                            uint32_t input) {
  if (name.empty())
    return absl::InvalidArgumentError("a field's name is empty");
  return Want({.input = input, .names = {std::string(name)}});
}

absl::StatusOr<uint32_t> RowHost::WantCells(uint32_t input,
                                            const MrColumn* columns,
                                            size_t count) {
  const auto& known = ColumnsOf(input == MR_ALL_INPUTS ? 0 : input).names();
  if (columns == nullptr) {
    if (traits_.inputs() > 1) {
      return absl::InvalidArgumentError(
          "a job with several inputs must name the columns of its Cells");
    }
    WantedField whole = {
        WantedField::Kind::kWholeRow, input, {known.begin(), known.end()}};
    for (int i = 0; i < known.size(); ++i) whole.sources.push_back(i);
    return Want(std::move(whole));
  }
  WantedField wanted = {WantedField::Kind::kColumns, input};
  for (const MrColumn& column : std::span(columns, count)) {
    if (std::cmp_greater_equal(column.source, known.size()))
      return absl::InvalidArgumentError(
          "Cells names a column that the input lacks");
    wanted.names.emplace_back(View(column.name));
    wanted.sources.push_back(column.source);
  }
  return Want(std::move(wanted));
}

absl::StatusOr<std::span<const MrBytes>> RowHost::ColumnNames(uint32_t input) {
  if (traits_.column_need() == Traits::NO_COLUMNS) {
    return absl::InvalidArgumentError(
        "a job that uses Cells or InputColumns needs a kColumnNeed");
  }
  names_.clear();
  for (const std::string& name : ColumnsOf(input).names())
    names_.push_back(Bytes(name));
  return names_;
}

int64_t RowHost::FindColumn(uint32_t input, std::string_view name) const {
  const Columns& columns = ColumnsOf(input);
  const std::vector<std::string> names(columns.names().begin(),
                                       columns.names().end());
  const std::vector<size_t> found =
      FindColumns(names, name, columns.are_exact());
  return found.empty() ? -1 : static_cast<int64_t>(found[0]);
}

const Columns& RowHost::ColumnsOf(uint32_t input) const {
  const Task& task = context_.task;
  return std::cmp_less(input, task.columns_size())
             ? task.columns(static_cast<int>(input))
             : Columns::default_instance();
}

absl::StatusOr<uint32_t> RowHost::Want(WantedField wanted) {
  if (is_closed_)
    return absl::InvalidArgumentError(
        "a Field, or Cells, must be a member of the job");
  if (wanted.input != MR_ALL_INPUTS &&
      wanted.input >= std::max(traits_.inputs(), 1U)) {
    return absl::InvalidArgumentError(
        "a field is for an input that kInputs does not allow");
  }
  context_.wanted.push_back(std::move(wanted));
  return context_.wanted.size() - 1;
}

}  // namespace millrace
