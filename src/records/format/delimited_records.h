// Records that end in a text of the user's choice, or in a blank line.

#ifndef MILLRACE_RECORDS_FORMAT_DELIMITED_RECORDS_H_
#define MILLRACE_RECORDS_FORMAT_DELIMITED_RECORDS_H_

#include <memory>

#include "proto/job.pb.h"
#include "records/format/record_kind.h"

namespace millrace {

std::unique_ptr<RecordKind> MakeDelimitedRecords(const InputFormat& format);

// Whether such records end in lines, whose ends must be made plain to find
// them.
bool NeedsPlainLineEnds(const InputFormat& format);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_FORMAT_DELIMITED_RECORDS_H_
