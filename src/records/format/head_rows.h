// The first rows of a CSV file, and which of them is its header.

#ifndef MILLRACE_RECORDS_FORMAT_HEAD_ROWS_H_
#define MILLRACE_RECORDS_FORMAT_HEAD_ROWS_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/csv_scan.h"

namespace millrace {

struct HeadRow {
  std::vector<std::string> cells;
  size_t start;
  size_t end;      // Before its line end.
  size_t filled;   // The cells up to the last that holds anything.
  bool after_gap;  // A blank row comes before it.
  bool is_unclosed;
};
using HeadRows = std::vector<HeadRow>;

// The first rows from `start` on that are not blank.
HeadRows ReadRows(std::string_view head, size_t start,
                  const CsvDialect& dialect, bool is_whole);

// With a point or a comma.
bool IsNumberCell(std::string text);

// How many of the rows after `header` have as many fields as it has.
size_t CountAlike(const HeadRows& rows, size_t header);

struct FoundHeader {
  size_t row = 0;
  bool is_sure = true;  // If not, the first row may be the header after all.
};

// The first row, unless that is a title. `likely_names` may name columns.
FoundHeader FindHeader(const HeadRows& rows,
                       std::span<const std::string> likely_names);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_FORMAT_HEAD_ROWS_H_
