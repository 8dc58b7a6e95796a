#include "records/format/head_rows.h"

#include <algorithm>
#include <utility>

#include "millrace/decimal.h"
#include "text/column_names.h"

namespace millrace {
namespace {

using sdk::detail::WithoutBlanks;

constexpr size_t kRowsToRead = 50;
constexpr size_t kMostTitleRows = 20;

bool HasNumber(const HeadRow& row) {
  return std::ranges::any_of(row.cells, IsNumberCell);
}

bool HasAnyOf(const HeadRow& row, std::span<const std::string> names) {
  return std::ranges::any_of(names, [&](const std::string& name) {
    return !FindColumns(row.cells, name).empty();
  });
}

}  // namespace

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
      while (row.filled > 0 && WithoutBlanks(row.cells[row.filled - 1]).empty())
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

bool IsNumberCell(std::string text) {
  std::ranges::replace(text, ',', '.');
  return sdk::Decimal::Parse(text).has_value();
}

size_t CountAlike(const HeadRows& rows, size_t header) {
  return std::count_if(rows.begin() + header + 1, rows.end(),
                       [&](const HeadRow& row) {
                         return row.cells.size() == rows[header].cells.size();
                       });
}

// To take a short header for a title would lose a row of data. So the row that
// takes its place must be wider than all above it, and as wide as most below
// it. Even then `tags`, over `a;b` and `c;d`, may be either. It is sure only if
// it names columns of numbers, or stands apart from a one-cell title.
FoundHeader FindHeader(const HeadRows& rows,
                       std::span<const std::string> likely_names) {
  size_t widest_above = 0;
  bool has_gap = false;
  for (size_t at = 1; at < std::min(rows.size(), kMostTitleRows); ++at) {
    const HeadRow& above = rows[at - 1];
    const HeadRow& row = rows[at];
    const HeadRow& below = rows[std::min(at + 1, rows.size() - 1)];
    widest_above = std::max(widest_above, above.filled);
    // Some programs put a blank line after every row.
    has_gap |= row.after_gap && (&below == &row || !below.after_gap);
    const bool is_wider = row.filled > widest_above;
    const bool is_only_column = widest_above == 1 && has_gap && row.after_gap;
    if (!(is_wider || is_only_column) ||
        2 * CountAlike(rows, at) < rows.size() - at - 1)
      continue;
    if (HasAnyOf(rows[0], likely_names)) break;
    const bool is_named = HasAnyOf(row, likely_names);
    if (!is_named && (!is_wider || row.filled < below.filled)) continue;

    // A spreadsheet pads a title to the table's width, and a header may have
    // unnamed columns at its end. Years, say, may name columns.
    const bool is_padded = above.cells.size() == row.cells.size();
    const bool is_names = !HasNumber(row);
    const bool names_numbers =
        is_names && std::any_of(rows.begin() + at, rows.end(), HasNumber);
    const bool is_sure = widest_above == 1
                             ? names_numbers || has_gap
                             : names_numbers && (has_gap || !is_padded);
    const bool may_be =
        widest_above == 1 ? !IsNumberCell(row.cells[0]) : is_names && has_gap;
    if (is_sure || may_be || is_named) return {at, is_sure && is_wider};
    if (row.filled == row.cells.size()) break;
  }
  return {};
}

}  // namespace millrace
