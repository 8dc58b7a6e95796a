// Finds the fields and records of CSV, as Python's `csv` does.
//
// A quote counts only at the start of a field, and LF, CRLF and CR all end a
// record. There is one difference. A quote may hold line breaks only if it is
// closed within the limit, right before a separator or a line end. Otherwise it
// is unclosed, and its record ends with its line: a stray quote then spoils one
// row, where it would have swallowed those up to the next quote without a word.

#ifndef MILLRACE_TEXT_CSV_SCAN_H_
#define MILLRACE_TEXT_CSV_SCAN_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

struct CsvDialect {
  char separator = ',';
  bool has_quotes = true;
  size_t longest_quote = SIZE_MAX / 4;
};

// The vectors may be longer than their counts.
struct CsvIndex {
  // A record that is not RFC 4180.
  struct Odd {
    uint32_t record;
    bool is_unclosed;  // Its fields mean nothing.
  };

  // Where the record's line end is.
  uint32_t EndOf(size_t record) const {
    return field_ends[fields_through[record] - 1];
  }

  std::vector<uint32_t> field_ends;
  size_t fields = 0;
  std::vector<uint32_t>
      fields_through;  // For each record: in it and before it.
  size_t records = 0;
  std::vector<Odd> odd;
};

// Indexes the whole records at the start of `text`, which is under 4 GB, and
// returns their size. With `is_last`, it must end in a line end, and all of it
// is indexed.
size_t ScanCsv(std::string_view text, const CsvDialect& dialect, bool is_last,
               CsvIndex& index);

// Where the record after the line end at `end` starts.
inline size_t AfterLineEnd(std::string_view text, size_t end) {
  return end +
         (text[end] == '\r' && end + 1 < text.size() && text[end + 1] == '\n'
              ? 2
              : 1);
}

// Counts the LFs outside quotes, in a part of RFC 4180 text. `is_quoted`
// carries over to the next part.
size_t CountCsvRecords(std::string_view text, bool& is_quoted);

// Appends the text of a field that starts with a quote.
void AppendUnquoted(std::string_view field, std::string& out);

// The texts of the fields of a record, which starts at `start`.
std::vector<std::string> CellsOf(std::string_view text,
                                 const CsvDialect& dialect,
                                 const CsvIndex& index, size_t record,
                                 size_t start);

}  // namespace millrace

#endif  // MILLRACE_TEXT_CSV_SCAN_H_
