// Where a job writes rows: as CSV, TSV or JSON lines, whichever the user chose.

#ifndef MILLRACE_ROW_OUTPUT_H_
#define MILLRACE_ROW_OUTPUT_H_

#include <cmath>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "millrace/cell_text.h"
#include "millrace/decimal.h"
#include "millrace/host.h"
#include "millrace/key.h"
#include "millrace/output.h"
#include "millrace/row.h"

namespace millrace {
inline namespace sdk {

// A row has a cell for each of the job's Columns. A cell is a string, a Cell, a
// number, a Decimal, or a std::optional of one.
class RowOutput {
 public:
  // Writes the header.
  RowOutput(Output& out, const std::vector<std::string>& columns)
      : out_{out},
        format_(detail::Host().row_format()),
        width_(columns.size()) {
    if (!columns.empty())
      detail::Host().name_first_column(detail::ToBytes(columns[0]));
    if (is_json()) keys_ = detail::JsonKeys(columns);
    if (is_json() || format_ & MR_ROWS_NO_HEADER || columns.empty()) return;
    for (const std::string& column : columns) {
      StartCell();
      detail::AppendHeaderCell(column, out_);
    }
    EndRow();
  }

  template <typename... Value>
  void Write(const Value&... cells) {
    (Add(cells), ...);
    EndRow();
  }

  // The same, a cell at a time.
  template <typename Value>
  RowOutput& Add(const Value& value) {
    char buffer[48];
    if constexpr (std::is_same_v<Value, std::nullopt_t>) {
      return Add(Cell({}, Cell::kNull));
    } else if constexpr (std::is_same_v<Value, bool>) {
      return Add(Cell(value ? "true" : "false", Cell::kJson));
    } else if constexpr (std::is_arithmetic_v<Value>) {
      static_assert(!std::is_same_v<Value, char>, "write a string, not a char");
      const bool is_finite = std::isfinite(value);  // JSON has no others.
      return Add(Cell(detail::NumberText(value, buffer),
                      is_finite ? Cell::kJson : Cell::kText));
    } else if constexpr (std::is_same_v<Value, Decimal>) {
      return Add(Cell(value.Text(), Cell::kJson));
    } else {
      return Add(Cell(value, Cell::kText));
    }
  }
  template <typename Value>
  RowOutput& Add(const std::optional<Value>& value) {
    return value ? Add(*value) : Add(std::nullopt);
  }
  RowOutput& Add(const Cell& cell) {
    if (column_ == width_) Refuse();
    StartCell();
    if (is_json()) out_.append(keys_[column_ - 1]);
    detail::AppendCell(cell.text(), cell.type(), format_, out_);
    return *this;
  }

  // `text` is what a row gave for `cells`.
  RowOutput& Add(const Cells& cells, std::string_view text) {
    if (is_json() ? !text.empty() : !cells.names().empty()) {
      StartPart();
      out_.append(text);
    }
    column_ += cells.names().size();
    return *this;
  }

  void EndRow() {
    if (column_ != width_) Refuse();
    if (is_json()) {
      out_.append(out_.written == 0 ? "{}\n" : "}\n");
    } else {
      // A row of only separators would be read as a blank one.
      out_.append(out_.written < width_ ? "\"\"\n" : "\n");
    }
    column_ = out_.written = 0;
    in_row_ = false;
  }

 private:
  struct Appender {
    void append(std::string_view text) {
      out.Raw(text);
      written += text.size();
    }

    Output& out;
    size_t written = 0;  // Of this row.
  };

  [[noreturn]] void Refuse() const {
    throw std::logic_error("a row must have " + std::to_string(width_) +
                           " cells, as Columns has");
  }

  bool is_json() const { return detail::IsJson(format_); }

  void StartPart() {
    if (!in_row_ && !is_json()) {
      in_row_ = true;
      return;
    }
    out_.out.Raw(std::exchange(in_row_, true) ? detail::SeparatorOf(format_)[0]
                                              : '{');
    ++out_.written;
  }

  void StartCell() {
    StartPart();
    ++column_;
  }

  Appender out_;
  const uint32_t format_;
  const size_t width_;
  std::vector<std::string> keys_;
  size_t column_ = 0;
  bool in_row_ = false;
};

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_ROW_OUTPUT_H_
