// What follows from an InputFormat, for both the planner and the readers.

#ifndef MILLRACE_RECORDS_FORMAT_FORMAT_H_
#define MILLRACE_RECORDS_FORMAT_FORMAT_H_

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/status.h"
#include "proto/job.pb.h"

namespace millrace {

// Read at a time: few system calls, yet the bytes stay in the cache.
inline constexpr size_t kReadBytes = 256 << 10;

// 0 unless records are made of lines.
inline uint32_t LinesPerRecord(const InputFormat& format) {
  if (format.records() != InputFormat::LINES) return 0;
  return std::max(format.lines_per_record(), 1U);
}

// The size of the largest record, without its last line end.
uint64_t RecordLimit(const InputFormat& format);

// Refuses the record that starts at `offset` in the file `name`.
absl::Status RecordTooLarge(const InputFormat& format, std::string_view name,
                            uint64_t offset);

// Refuses a file that ends inside the record that starts at `offset`.
absl::Status RecordIncomplete(const InputFormat& format, std::string_view name,
                              uint64_t offset);

// The format that `traits` turn the user's choice into: the lab form takes
// whole files.
absl::StatusOr<InputFormat> FormatFor(const Traits& traits, InputFormat chosen);

// About how many bytes of records `split` holds, allowing for compression.
uint64_t EstimateRecordBytes(const Split& split);
uint64_t EstimateRecordBytes(const Piece& piece);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_FORMAT_FORMAT_H_
