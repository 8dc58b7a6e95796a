// What Map reads from CSV, TSV and JSON lines: fields, by name.

#ifndef MILLRACE_ROW_H_
#define MILLRACE_ROW_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "millrace/abi.h"
#include "millrace/decimal.h"
#include "millrace/host.h"
#include "millrace/text.h"

namespace millrace {
inline namespace sdk {

// A field that Map reads. Make it a member of the job, so that it is named
// once. `geo.city` reaches into JSON.
class Field {
 public:
  // With `input`, only the rows of that one must have it.
  explicit Field(std::string name, uint32_t input = MR_ALL_INPUTS)
      : name_(std::move(name)) {
    detail::Check(
        detail::Host().want_field(detail::ToBytes(name_), input, &index_));
  }

  const std::string& name() const { return name_; }

  // Its place in InputColumns(input), if it has one.
  std::optional<size_t> ColumnIn(uint32_t input) const {
    const int64_t column =
        detail::Host().find_column(input, detail::ToBytes(name_));
    return column < 0 ? std::nullopt : std::optional<size_t>(column);
  }

 private:
  friend class Row;

  std::string name_;
  uint32_t index_ = 0;
};

// One field of one row, valid until Map returns.
class Cell {
 public:
  // Of two cells with the same text, the later type can stand for both.
  enum Type : uint8_t {
    kNull = MR_FIELD_NULL,
    kJson = MR_FIELD_JSON,
    kText = MR_FIELD_TEXT
  };

  Cell(std::string_view text, Type type) : text_(text), kind_(type) {}

  // Unquoted and unescaped. It is empty for kNull.
  std::string_view text() const { return text_; }
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator std::string_view() const { return text_; }
  size_t size() const { return text_.size(); }
  bool empty() const { return text_.empty(); }
  friend bool operator==(const Cell& cell, std::string_view text) {
    return cell.text_ == text;
  }
  friend bool operator!=(const Cell& cell, std::string_view text) {
    return cell.text_ != text;
  }
  Type type() const { return static_cast<Type>(kind_ & MR_FIELD_TYPE); }

  // False for an empty cell, `null`, `NA` and a key that the record lacks.
  bool has_value() const {
    const std::string_view text = detail::WithoutBlanks(text_);
    return !text.empty() && text != "NA" && text != "null" && text != "NULL";
  }

  // A fast first try at Number, which is empty for all but short and plain
  // ones.
  std::optional<SmallDecimal> ShortNumber() const {
    if (field_ == nullptr || MayBeInDoubt())
      return std::nullopt;  // Only a row's are padded.
    return SmallDecimal::ParseShort(text_, Point());
  }

  // Each is empty unless has_value(), and throws if the text is something else.
  std::optional<Decimal> Number() const {
    if (const auto small = ShortNumber()) return *small;
    return LongNumber();
  }
  std::optional<double> Double() const {
    const std::optional<Decimal> number = Number();
    return number ? std::optional(number->ToDouble()) : std::nullopt;
  }
  std::optional<int64_t> Integer() const {
    const std::optional<Decimal> number = Number();
    if (!number) return std::nullopt;
    const std::optional<SmallDecimal> small = number->Small();
    if (small && small->scale == 0) return int64_t{small->units};
    if (const auto integer = ParseInteger(number->Text())) return integer;
    Refuse("which is not a 64-bit integer");
  }

 private:
  friend class Row;

  Cell(const MrField& field, const Field& source)
      : text_(field.data, field.size), kind_(field.kind), field_(&source) {}

  [[noreturn]] void Refuse(std::string_view problem) const {
    std::string message =
        field_ != nullptr ? "the column " + field_->name() : "a cell";
    message.append(" holds \"").append(text_.substr(0, 100)).append("\", ");
    throw std::invalid_argument(message.append(problem));
  }

  // One that is not between a digit and three more is left as no number can be.
  void DropThousandsMarks(std::string& text) const {
    const char mark = Point() == ',' ? '.' : ',';
    for (size_t at = 0; (at = text.find(mark, at)) != std::string::npos;) {
      const size_t next =
          std::min(text.find_first_not_of("0123456789", at + 1), text.size());
      const bool fits = at > 0 && detail::IsDigit(text[at - 1]) &&
                        next == at + 4 && at < text.find(Point());
      text.replace(at, 1, fits ? "" : "?");
    }
  }

  char Point() const { return kind_ & MR_FIELD_DECIMAL_COMMA ? ',' : '.'; }
  bool MayBeInDoubt() const {
    return kind_ >= MR_FIELD_DOUBT_POINT && text_.size() > 4 &&
           !detail::IsDigit(text_[text_.size() - 4]);
  }

  __attribute__((noinline)) std::optional<Decimal> LongNumber() const {
    if (const auto small = SmallDecimal::ParsePlain(text_, Point());
        small && !MayBeInDoubt())
      return *small;
    if (!has_value()) return std::nullopt;
    const std::string_view text = detail::WithoutBlanks(text_);
    if ((kind_ & MR_FIELD_DOUBT_POINT && detail::MayBeThousands(text, '.')) ||
        (kind_ & MR_FIELD_DOUBT_COMMA && detail::MayBeThousands(text, ','))) {
      Refuse(
          "which may be thousands or decimals; name the decimal mark with "
          "--decimal , or --decimal .");
    }
    std::string pointed(text);
    if (kind_ & MR_FIELD_THOUSANDS) DropThousandsMarks(pointed);
    if (kind_ & MR_FIELD_DECIMAL_COMMA)
      std::replace(pointed.begin(), pointed.end(), ',', '.');
    if (std::optional<Decimal> number = Decimal::Parse(pointed)) return number;
    const bool has_mark =
        kind_ <= MR_FIELD_TYPE && text.find(',') != std::string_view::npos &&
        text.find_first_not_of("+-0123456789.,") == std::string_view::npos;
    Refuse(has_mark ? "which is not a number unless --decimal , or --decimal . "
                      "says what its marks mean"
                    : "which is not a number");
  }

  std::string_view text_;
  uint32_t kind_;
  const Field* field_ = nullptr;
};

namespace detail {

inline std::vector<std::string> ColumnsOf(uint32_t input) {
  const MrBytes* names = nullptr;
  size_t count = 0;
  Check(Host().input_columns(input, &names, &count));
  std::vector<std::string> columns;
  columns.reserve(count);
  for (size_t i = 0; i < count; ++i) columns.emplace_back(ToView(names[i]));
  return columns;
}

}  // namespace detail

// For a job whose kColumnNeed is kAllColumns: those that any file of `input`
// has.
inline std::vector<std::string> InputColumns(uint32_t input = 0) {
  return detail::ColumnsOf(input);
}

// Many columns of a row, to pass on unread. Map gets them as one string, which
// is in the output's format already. Make it a member of a job with
// kColumnNeed.
class Cells {
 public:
  struct Column {
    size_t source;  // In InputColumns.
    std::string name;
  };

  // The whole row.
  Cells() : names_(detail::ColumnsOf(0)) {
    detail::Check(
        detail::Host().want_cells(MR_ALL_INPUTS, nullptr, 0, &index_));
  }

  // Some columns of the rows of `input`, for a job with kAllColumns.
  Cells(uint32_t input, const std::vector<Column>& columns) {
    std::vector<MrColumn> wanted;
    wanted.reserve(columns.size() + 1);  // So that it is not null.
    for (const Column& column : columns) {
      names_.push_back(column.name);
      wanted.push_back({column.source, detail::ToBytes(column.name)});
    }
    detail::Check(detail::Host().want_cells(input, wanted.data(), wanted.size(),
                                            &index_));
  }

  // For the job's Columns.
  const std::vector<std::string>& names() const { return names_; }

 private:
  friend class Row;

  std::vector<std::string> names_;
  uint32_t index_ = 0;
};

// One record of a table. What it gives is valid until Map returns.
class Row {
 public:
  Row(const MrChunk& chunk, size_t row)
      : chunk_(chunk), fields_(chunk.fields + row * chunk.field_count) {}

  Cell operator[](const Field& field) const {
    return {fields_[field.index_], field};
  }
  std::string_view operator[](const Cells& cells) const {
    return {fields_[cells.index_].data, fields_[cells.index_].size};
  }

  // As for Chunk.
  std::string_view file() const { return detail::ToView(chunk_.file); }
  uint32_t input() const { return chunk_.input; }

 private:
  const MrChunk& chunk_;
  const MrField* fields_;
};

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_ROW_H_
