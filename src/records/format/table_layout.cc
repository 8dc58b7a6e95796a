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
#include "records/format/head_rows.h"
#include "spdlog/fmt/fmt.h"
#include "store/places.h"
#include "text/column_names.h"

namespace millrace {
namespace {

using sdk::detail::WithoutBlanks;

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
  size_t header = 0;
  bool is_sure = true;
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
uint32_t FindFieldKind(std::span<const HeadRow> rows, size_t column) {
  bool has_comma = false;
  bool has_point = false;
  for (const HeadRow& row : rows) {
    if (column >= row.cells.size() || !IsNumberCell(row.cells[column]))
      continue;
    const std::string_view text = WithoutBlanks(row.cells[column]);
    has_comma |= text.find(',') != std::string_view::npos &&
                 !sdk::detail::MayBeThousands(text, ',');
    has_point |= text.find('.') != std::string_view::npos &&
                 !sdk::detail::MayBeThousands(text, '.');
  }
  if (has_point && !has_comma) return 0;
  return MR_FIELD_DECIMAL_COMMA | MR_FIELD_DOUBT_POINT |
         (has_comma && !has_point ? 0 : MR_FIELD_DOUBT_COMMA);
}

// As in `a, b, c`. A cell that needed quotes may have none before them.
bool HasSpaces(std::span<const HeadRow> rows) {
  const auto is_spaced = [](const std::string& cell) {
    return cell.empty() || cell[0] == ' ';
  };
  const auto fits = [&](const std::string& cell) {
    return is_spaced(cell) ||
           cell.find_first_of(",;|\t\"\r\n") != std::string::npos;
  };
  const std::vector<std::string>& header = rows[0].cells;
  return header.size() > 1 && rows[0].filled > 1 &&
         std::all_of(header.begin() + 1, header.end(), is_spaced) &&
         std::ranges::all_of(rows, [&](const HeadRow& row) {
           return std::all_of(row.cells.begin() + 1, row.cells.end(), fits);
         });
}

// Whether each row but those of totals has something there that is no number.
bool IsTextColumn(std::span<const HeadRow> rows, size_t column) {
  size_t texts = 0;
  for (const HeadRow& row : rows) {
    if (column < row.filled && !WithoutBlanks(row.cells[column]).empty() &&
        !IsNumberCell(row.cells[column])) {
      ++texts;
    } else if (!IsTotalLabel(row.cells[0])) {
      return false;
    }
  }
  return texts > 1;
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
    // Whatever its name says, a file with no tab may have another separator.
    if (format_.records() == InputFormat::TABLE && has_header() &&
        head_.find('\t') == std::string_view::npos && separators == "\t" &&
        head_.find_first_of(",;|") < head_.find_first_of("\r\n")) {
      separators += ",;|";
    }
    const size_t start = std::max(TakeSeparatorLine(head_, separators),
                                  StartOfLine(format_.header_line()));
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

  size_t StartOfLine(uint32_t number) const {
    size_t start = 0;
    for (; number > 1 && start < head_.size(); --number) {
      start = AfterLineEnd(head_, std::min(head_.find_first_of("\r\n", start),
                                           head_.size() - 1));
    }
    return start;
  }

  // How many likely names its header has.
  size_t CountNames(const Reading& reading) const {
    return std::ranges::count_if(likely_names_, [&](const std::string& name) {
      return !FindColumns(reading.rows[reading.header].cells, name).empty();
    });
  }

  std::string DoubtAbout(const Reading& reading) const {
    const HeadRow& header = reading.rows[reading.header];
    const std::string row =
        Quoted(head_.substr(header.start, header.end - header.start));
    if (!reading.is_sure) {
      return fmt::format(
          "its header may be its first line, or {} below a title; give the "
          "line's number with --header-line",
          row);
    }
    const bool is_job_output =
        !is_named_ && IsOutputName(name_.substr(name_.rfind('/') + 1));
    return is_job_output && format_.header() == InputFormat::UNSAID
               ? fmt::format(
                     "its first line, {}, may be a header or data; give "
                     "--header or --no-header",
                     row)
               : "";
  }

  Reading Read(char separator, size_t start) {
    layout_.set_separator(static_cast<uint8_t>(separator));
    Reading reading = {
        separator,
        ReadRows(head_, start, DialectOf(format_, layout_), is_whole_)};
    if (!has_header() || !is_surely_table() || format_.header_line() > 0)
      return reading;
    const FoundHeader found = FindHeader(reading.rows, likely_names_);
    // A command has no way to check, and gets the first row as it would by
    // itself.
    if (!found.is_sure && !takes_rows()) return reading;
    reading.header = found.row;
    reading.is_sure = found.is_sure;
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
    const auto rank = [&](const Reading& reading) {
      return std::pair(CountNames(reading), reading.Rank());
    };
    if (readings.size() > 1)
      std::ranges::stable_sort(readings, std::greater(), rank);
    if (readings.size() == 1 || rank(readings[0]) != rank(readings[1]) ||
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
      layout_.set_doubt(DoubtAbout(reading));
    }
    if (!takes_rows()) return absl::OkStatus();
    DescribeColumns(reading);
    return absl::OkStatus();
  }

  void DescribeColumns(const Reading& reading) {
    const std::span<const HeadRow> table =
        std::span(reading.rows).subspan(reading.header);
    const std::span<const HeadRow> data = table.subspan(has_header() ? 1 : 0);
    layout_.set_has_spaces(has_header() && HasSpaces(table));
    for (size_t i = 0; i < table[0].cells.size(); ++i) {
      std::string name(WithoutBlanks(table[0].cells[i]));
      if (layout_.has_spaces() && i > 0 && name.starts_with('"'))
        AppendUnquoted(std::exchange(name, {}), name);
      layout_.add_columns(has_header() ? name : std::to_string(i + 1));
      uint32_t kind = 0;
      if (!format_.decimal_mark().empty()) {
        kind = MR_FIELD_THOUSANDS |
               (format_.decimal_mark() == "," ? MR_FIELD_DECIMAL_COMMA : 0);
      } else if (reading.separator == ';' || format_.has_local_numbers()) {
        kind = FindFieldKind(data, i);
      }
      layout_.add_field_kinds(MR_FIELD_TEXT | kind);
      if (!format_.keeps_totals() && IsTextColumn(data, i))
        layout_.add_text_columns(i);
    }
  }

  const InputFormat& format_;
  const std::string_view name_;
  const std::string_view head_;
  const bool is_whole_;
  const std::vector<std::string> likely_names_{format_.likely_names().begin(),
                                               format_.likely_names().end()};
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
