// Finds places in a CSV file where a record starts for certain.
//
// A line starts either a record, or goes on within quotes. Both readings are
// followed, and the first record that they agree on is one in any case. Most
// quotes make them agree at once. Where they do not, as in a file with no
// quotes, or with quoted text that looks like rows, the text before the line
// decides.

#ifndef MILLRACE_RECORDS_FORMAT_CSV_CUTS_H_
#define MILLRACE_RECORDS_FORMAT_CSV_CUTS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "base/progress.h"
#include "store/stored_file.h"
#include "text/csv_scan.h"

namespace millrace {

// From 0, and then about `step` bytes apart. The header, which ends at
// `data_offset` unless a byte-order mark moves it, is in the first piece.
absl::StatusOr<std::vector<uint64_t>> FindCsvCuts(const StoredFile& file,
                                                  const CsvDialect& dialect,
                                                  uint64_t data_offset,
                                                  uint64_t step,
                                                  Progress& progress);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_FORMAT_CSV_CUTS_H_
