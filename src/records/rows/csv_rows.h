// The fields of CSV and TSV records.

#ifndef MILLRACE_RECORDS_ROWS_CSV_ROWS_H_
#define MILLRACE_RECORDS_ROWS_CSV_ROWS_H_

#include <memory>
#include <span>
#include <string>

#include "proto/job.pb.h"
#include "records/rows/row_parser.h"

namespace millrace {

// `format` must outlive the result.
std::unique_ptr<RowParser> MakeCsvParser(const InputFormat& format);

// Such as `"a", "b" and 200 more`.
std::string ListColumns(std::span<const std::string> columns);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_ROWS_CSV_ROWS_H_
