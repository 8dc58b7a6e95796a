// The records of CSV and TSV, which may hold line breaks within quotes.

#ifndef MILLRACE_RECORDS_FORMAT_CSV_RECORDS_H_
#define MILLRACE_RECORDS_FORMAT_CSV_RECORDS_H_

#include <memory>

#include "proto/job.pb.h"
#include "records/format/record_kind.h"

namespace millrace {

std::unique_ptr<RecordKind> MakeCsvRecords(const InputFormat& format,
                                           const TableLayout& layout);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_FORMAT_CSV_RECORDS_H_
