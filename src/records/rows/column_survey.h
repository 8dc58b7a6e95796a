// Finds the columns that the files of a job have between them.

#ifndef MILLRACE_RECORDS_ROWS_COLUMN_SURVEY_H_
#define MILLRACE_RECORDS_ROWS_COLUMN_SURVEY_H_

#include "absl/status/status.h"
#include "base/streams.h"
#include "proto/job.pb.h"

namespace millrace {

using ColumnsByInput = google::protobuf::RepeatedPtrField<Columns>;

// Reads the header of each CSV piece, and every line of JSON. It passes over
// bad lines, which are for the maps to report.
absl::Status SurveyColumns(ChunkSource& source, bool tells_inputs_apart,
                           ColumnsByInput& columns);

// Adds the columns that `all` lacks, after its own.
absl::Status AddColumns(const ColumnsByInput& more, ColumnsByInput& all);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_ROWS_COLUMN_SURVEY_H_
