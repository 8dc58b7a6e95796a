// The rules of text/csv_scan.h once more, a byte at a time, to check it
// against.

#ifndef MILLRACE_TESTS_SUPPORT_CSV_REFERENCE_H_
#define MILLRACE_TESTS_SUPPORT_CSV_REFERENCE_H_

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "text/csv_scan.h"

namespace millrace {

struct CsvRecord {
  bool operator==(const CsvRecord&) const = default;

  size_t start = 0;
  std::vector<std::string> cells;  // None if a quote is unclosed.
};

// `text` ends in a line end.
inline std::vector<CsvRecord> ReadCsvSlowly(const std::string& text,
                                            const CsvDialect& dialect) {
  const auto is_line_end = [](char c) { return c == '\n' || c == '\r'; };
  const auto ends_field = [&](char c) {
    return c == dialect.separator || is_line_end(c);
  };
  std::vector<CsvRecord> records;
  for (size_t at = 0; at < text.size();
       at += text.compare(at, 2, "\r\n") == 0 ? 2 : 1) {
    CsvRecord& record = records.emplace_back(CsvRecord{at});
    for (;; ++at) {
      std::string& cell = record.cells.emplace_back();
      if (dialect.has_quotes && text[at] == '"') {
        const size_t open = at++;
        while (at < text.size() && (text[at] != '"' || text[at + 1] == '"')) {
          cell += text[at];
          at += text[at] == '"' ? 2 : 1;
        }
        if (at == text.size() || at - open > dialect.longest_quote ||
            (cell.find_first_of("\r\n") != std::string::npos &&
             !ends_field(text[at + 1]))) {
          record.cells.clear();
          at = text.find_first_of("\r\n", open);
          break;
        }
        ++at;
      }
      while (!ends_field(text[at])) cell += text[at++];
      if (is_line_end(text[at])) break;
    }
  }
  return records;
}

// The same from ScanCsv, which gets `step` more bytes each time.
inline std::vector<CsvRecord> ReadCsvInSteps(std::string_view text,
                                             const CsvDialect& dialect,
                                             size_t step) {
  std::vector<CsvRecord> records;
  CsvIndex index;
  size_t start = 0;
  for (size_t end = 0; end < text.size();) {
    end = std::min(end + step, text.size());
    // Of exactly this size, so that a sanitizer sees any read past it.
    const std::vector<char> copy(text.begin() + start, text.begin() + end);
    const std::string_view part(copy.data(), copy.size());
    const size_t size = ScanCsv(part, dialect, end == text.size(), index);
    const size_t first = records.size();
    for (size_t i = 0, at = 0; i < index.records;
         at = AfterLineEnd(part, index.EndOf(i++))) {
      records.push_back({start + at, CellsOf(part, dialect, index, i, at)});
    }
    for (const CsvIndex::Odd& odd : index.odd) {
      if (odd.is_unclosed) records[first + odd.record].cells.clear();
    }
    start += size;
  }
  return records;
}

}  // namespace millrace

#endif  // MILLRACE_TESTS_SUPPORT_CSV_REFERENCE_H_
