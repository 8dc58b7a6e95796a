#include "records/format/table_layout.h"

#include <algorithm>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "base/log.h"
#include "base/status.h"
#include "millrace/abi.h"
#include "millrace/decimal.h"
#include "records/format/format.h"
#include "spdlog/fmt/fmt.h"
#include "text/column_names.h"

namespace millrace {
namespace {

constexpr size_t kRowsToRead = 50;
constexpr size_t kMostTitleRows = 20;

struct HeadRow {
  std::vector<std::string> cells;
  size_t start;
  size_t end;      // Before its line end.
  size_t filled;   // The cells up to the last that holds anything.
  bool after_gap;  // A blank row comes before it.
  bool is_unclosed;
};
using HeadRows = std::vector<HeadRow>;

// The first rows that are not blank.
HeadRows ReadRows(std::string_view head, size_t start,
                  const CsvDialect& dialect, bool is_whole) {
  constexpr size_t kFirstTry = 8 << 10;
  const std::string_view rest = head.substr(start);
  CsvIndex index;
  for (size_t size = kFirstTry;; size *= 4) {
    const std::string_view text = rest.substr(0, size);
    ScanCsv(text, dialect, is_whole && size >= rest.size(), index);
    HeadRows rows;
    bool after_gap = false;
    for (size_t record = 0, at = 0;
         record < index.records && rows.size() < kRowsToRead;
         at = AfterLineEnd(text, index.EndOf(record++))) {
      HeadRow row = {CellsOf(text, dialect, index, record, at), start + at,
                     start + index.EndOf(record)};
      row.filled = row.cells.size();
      while (row.filled > 0 && TrimName(row.cells[row.filled - 1]).empty())
        --row.filled;
      row.after_gap = std::exchange(after_gap, row.filled == 0);
      row.is_unclosed =
          std::ranges::any_of(index.odd, [&](const CsvIndex::Odd& odd) {
            return odd.record == record && odd.is_unclosed;
          });
      if (row.filled > 0) rows.push_back(std::move(row));
    }
    if (rows.size() == kRowsToRead || size >= rest.size()) return rows;
  }
}

bool IsNumber(std::string text) {
  std::ranges::replace(text, ',', '.');
  return sdk::Decimal::Parse(text).has_value();
}

bool HasNumber(const HeadRow& row) {
  return std::ranges::any_of(row.cells, IsNumber);
}

// How many of the rows after `header` have as many fields as it has.
size_t CountAlike(const HeadRows& rows, size_t header) {
  return std::count_if(rows.begin() + header + 1, rows.end(),
                       [&](const HeadRow& row) {
                         return row.cells.size() == rows[header].cells.size();
                       });
}

// The first row, unless that is plainly a title. To take a short header for one
// would lose a row of data, so the row that takes its place must be wider than
// all above it, as wide as most below it, and look like a header.
size_t FindHeader(const HeadRows& rows) {
  size_t widest_above = 0;
  bool has_gap = false;
  for (size_t at = 1; at < std::min(rows.size(), kMostTitleRows); ++at) {
    const HeadRow& above = rows[at - 1];
    const HeadRow& row = rows[at];
    const size_t width = row.cells.size();
    widest_above = std::max(widest_above, above.filled);
    has_gap |= row.after_gap;
    if (row.filled <= widest_above ||
        2 * CountAlike(rows, at) < rows.size() - at - 1)
      continue;
    // A spreadsheet pads a title to the table's width, and a header may have
    // unnamed columns at its end. Years, say, may name columns.
    const bool is_padded = above.cells.size() == width;
    const bool is_names = !HasNumber(row);
    const bool is_header =
        widest_above == 1
            ? is_names || has_gap || (width > 2 && !IsNumber(row.cells[0]))
            : is_names && (has_gap ||
                           (!is_padded && std::any_of(rows.begin() + at,
                                                      rows.end(), HasNumber)));
    if (is_header) return at;
    if (row.filled == width) break;
  }
  return 0;
}

// The start of a file, as it reads with one separator.
struct Reading {
  size_t width() const { return rows.empty() ? 0 : rows[header].cells.size(); }

  // The greater is the likelier. A file may have a bad row, and a title, but
  // neither is assumed without need.
  auto Rank() const {
    const size_t below = rows.size() - header - 1;
    const size_t alike = CountAlike(rows, header);
    const bool fits = below == 0 || (2 * alike >= below &&
                                     rows[header + 1].cells.size() == width());
    return std::tuple(fits, -static_cast<int64_t>(rows[header].start),
                      alike == below, 2 * alike >= below);
  }

  char separator;
  HeadRows rows;
  size_t header;
};

// Excel's `sep=;`. Returns its size, and narrows `separators` down to that one.
size_t TakeSeparatorLine(std::string_view head, std::string& separators) {
  const size_t end = head.find_first_of("\r\n");
  if (end == std::string_view::npos) return 0;
  std::string_view line = head.substr(0, end);
  if (line.size() == 7 && line.starts_with('"') && line.ends_with('"'))
    line = line.substr(1, 5);
  if (line.size() != 5 ||
      absl::AsciiStrToLower(std::string(line.substr(0, 4))) != "sep=")
    return 0;
  separators = line.substr(4);
  return AfterLineEnd(head, end);
}

// Whether the numbers of a column in a file separated by `;` have a decimal
// comma or a point. Only one that cannot be thousands, such as 3,50, tells.
uint32_t FindFieldKind(const HeadRows& rows, size_t first, size_t column) {
  bool has_comma = false;
  bool has_point = false;
  for (const HeadRow& row : std::span(rows).subspan(first)) {
    if (column >= row.cells.size() || !IsNumber(row.cells[column])) continue;
    const std::string_view text = TrimName(row.cells[column]);
    has_comma |= text.find(',') != std::string_view::npos &&
                 !sdk::detail::MayBeThousands(text, ',');
    has_point |= text.find('.') != std::string_view::npos &&
                 !sdk::detail::MayBeThousands(text, '.');
  }
  if (has_point && !has_comma) return 0;
  return MR_FIELD_DECIMAL_COMMA | MR_FIELD_DOUBT_POINT |
         (has_comma && !has_point ? 0 : MR_FIELD_DOUBT_COMMA);
}

class LayoutFinder {
 public:
  LayoutFinder(const InputFormat& format, std::string_view name,
               std::string_view head, bool is_whole)
      : format_(format), name_(name), head_(head), is_whole_(is_whole) {}

  absl::StatusOr<std::optional<TableLayout>> Find() {
    layout_.set_records(format_.records() == InputFormat::TABLE
                            ? TableKindOfName(name_)
                            : format_.records());
    is_named_ = layout_.records() != InputFormat::TABLE;
    if (!is_named_) {
      const std::string_view text = head_.substr(
          std::min(head_.find_first_not_of(" \t\r\n"), head_.size()));
      const bool is_json =
          takes_rows() && (text.starts_with('{') || text.starts_with("[{") ||
                           text.starts_with("[\n"));
      layout_.set_records(is_json ? InputFormat::JSONL : InputFormat::CSV);
    }
    if (layout_.records() == InputFormat::JSONL) return layout_;

    std::string separators =
        layout_.records() == InputFormat::TSV ? "\t" : ",;\t|";
    const size_t start = TakeSeparatorLine(head_, separators);
    if (takes_rows()) layout_.set_data_offset(start);
    MR_ASSIGN_OR_RETURN(const Reading reading, Choose(separators, start));
    if (!is_whole_ && reading.rows.size() < reading.header + 2)
      return std::nullopt;
    MR_RETURN_IF_ERROR(Describe(reading));
    return layout_;
  }

 private:
  bool takes_rows() const {
    return format_.reader() == InputFormat::ROW_PLUGIN;
  }
  bool has_header() const {
    return takes_rows() ? format_.header() != InputFormat::ABSENT
                        : format_.header() == InputFormat::PRESENT;
  }
  // A command's input may be any text with a line on top.
  bool is_surely_table() const { return is_named_ || takes_rows(); }

  Reading Read(char separator, size_t start) {
    layout_.set_separator(static_cast<uint8_t>(separator));
    Reading reading = {
        separator,
        ReadRows(head_, start, DialectOf(format_, layout_), is_whole_)};
    reading.header =
        has_header() && is_surely_table() ? FindHeader(reading.rows) : 0;
    return reading;
  }

  absl::StatusOr<Reading> Choose(const std::string& separators, size_t start) {
    if (!format_.separator().empty()) {
      Reading given = Read(format_.separator()[0], start);
      // For a command, it may be meant for the mapper's lines alone.
      if (given.width() > 1 || format_.reader() != InputFormat::COMMAND)
        return given;
    }
    std::vector<Reading> readings;
    for (const char separator : separators) {
      if (head_.find(separator) == std::string_view::npos) continue;
      if (Reading reading = Read(separator, start); reading.width() > 1)
        readings.push_back(std::move(reading));
    }
    if (readings.empty()) return Read(separators[0], start);
    std::ranges::stable_sort(readings, std::greater(), &Reading::Rank);
    if (readings.size() == 1 || readings[0].Rank() != readings[1].Rank() ||
        !is_surely_table()) {
      return std::move(readings[0]);
    }
    return BadInput(
        name_,
        fmt::format(
            "both {} and {} divide its first rows into fields; name the one "
            "that is meant with --separator",
            NameOfSeparator(readings[0].separator),
            NameOfSeparator(readings[1].separator)));
  }

  absl::Status Describe(const Reading& reading) {
    layout_.set_separator(static_cast<uint8_t>(reading.separator));
    if (reading.rows.empty()) return absl::OkStatus();
    const HeadRow& first = reading.rows[reading.header];
    layout_.set_lines_end_in_cr(head_[first.end] == '\r' &&
                                AfterLineEnd(head_, first.end) ==
                                    first.end + 1);
    if (has_header()) {
      if (first.is_unclosed)
        return BadInput(name_, "a quote in its header is never closed");
      layout_.set_header(
          std::string(head_.substr(first.start, first.end - first.start)) +
          '\n');
      layout_.set_data_offset(AfterLineEnd(head_, first.end));
      layout_.set_has_title(reading.header > 0);
    }
    if (!takes_rows()) return absl::OkStatus();
    for (size_t i = 0; i < first.cells.size(); ++i) {
      layout_.add_columns(has_header() ? std::string(TrimName(first.cells[i]))
                                       : std::to_string(i + 1));
      uint32_t kind = format_.decimal_mark() == ","
                          ? MR_FIELD_DECIMAL_COMMA | MR_FIELD_DOUBT_POINT
                          : 0;
      if (format_.decimal_mark().empty() && reading.separator == ';') {
        kind = FindFieldKind(reading.rows,
                             reading.header + (has_header() ? 1 : 0), i);
      }
      layout_.add_field_kinds(MR_FIELD_TEXT | kind);
    }
    return absl::OkStatus();
  }

  const InputFormat& format_;
  const std::string_view name_;
  const std::string_view head_;
  const bool is_whole_;
  bool is_named_ = false;
  TableLayout layout_;
};

}  // namespace

absl::StatusOr<std::optional<TableLayout>> FindLayout(const InputFormat& format,
                                                      std::string_view name,
                                                      std::string_view head,
                                                      bool is_whole) {
  return LayoutFinder(format, name, head, is_whole).Find();
}

CsvDialect DialectOf(const InputFormat& format, const TableLayout& layout) {
  return {static_cast<char>(layout.separator()), !format.no_quotes(),
          RecordLimit(format)};
}

std::string NameOfSeparator(char separator) {
  return separator == '\t' ? "a tab" : Quoted({&separator, 1});
}

}  // namespace millrace
