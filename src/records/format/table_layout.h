// Reads the start of a table's file for its kind, its separator and its header.
// Only the file and the step's options count, not the fields that its code asks
// for, so the planner and every reader agree.

#ifndef MILLRACE_RECORDS_FORMAT_TABLE_LAYOUT_H_
#define MILLRACE_RECORDS_FORMAT_TABLE_LAYOUT_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "proto/job.pb.h"
#include "text/csv_scan.h"

namespace millrace {

// `head` is the file's decoded text from its start, and all of it if
// `is_whole`. Empty if it takes more of the file to tell.
absl::StatusOr<std::optional<TableLayout>> FindLayout(const InputFormat& format,
                                                      std::string_view name,
                                                      std::string_view head,
                                                      bool is_whole);

CsvDialect DialectOf(const InputFormat& format, const TableLayout& layout);

// Of the CSV or TSV that a step writes.
inline CsvDialect DialectOf(const RowFormat& rows) {
  return {rows.records() == InputFormat::TSV ? '\t' : ','};
}

// Such as "a tab" or "\";\"".
std::string NameOfSeparator(char separator);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_FORMAT_TABLE_LAYOUT_H_
