// What follows from an InputFormat, for both the planner and the readers.

#ifndef MILLRACE_RECORDS_FORMAT_FORMAT_H_
#define MILLRACE_RECORDS_FORMAT_FORMAT_H_

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/status.h"
#include "proto/job.pb.h"
#include "records/format/line_ends.h"
#include "store/stored_file.h"

namespace millrace {

// Read at a time: few system calls, yet the bytes stay in the cache.
inline constexpr size_t kReadBytes = 256 << 10;

// The most rows or pairs in a chunk.
inline size_t RecordsInBatch(const Traits& traits) {
  return traits.maps_whole_chunks() ? 4096 : 256;
}

// 0 unless records are made of lines.
inline uint32_t LinesPerRecord(const InputFormat& format) {
  if (format.records() != InputFormat::LINES) return 0;
  return std::max(format.lines_per_record(), 1U);
}

// Whether each file has a TableLayout.
inline bool IsTable(const InputFormat& format) {
  return format.records() >= InputFormat::CSV;
}

// CSV, TSV or JSONL, as `name` says; or TABLE.
InputFormat::Records TableKindOfName(std::string_view name);

// ".csv", ".tsv" or ".jsonl" for a step that writes rows, and otherwise
// nothing.
std::string_view RowExtension(const StepSpec& spec);

// `spec`, once it is known whether a step whose rows `may_be_lines` has rows.
StepSpec AsWritten(StepSpec spec, bool has_rows);

// What follows each record.
std::string_view RecordEnding(const InputFormat& format);

// What RecordLimit cannot pass, whatever the options.
uint64_t MachineRecordLimit();
// The size of the largest record, without its last line end.
uint64_t RecordLimit(const InputFormat& format);

// The format that `traits` turn the user's choice into: the lab form takes
// whole files, and code that asks for fields takes tables.
absl::StatusOr<InputFormat> FormatFor(const Traits& traits, InputFormat chosen);

// About how many bytes of records `split` holds, allowing for compression.
uint64_t EstimateRecordBytes(const Split& split);
uint64_t EstimateRecordBytes(const Piece& piece);

// Whether a reader may start after any newline of text that starts with `head`,
// whatever its `encoding`. Only the reader of the first bytes learns that a
// file is compressed, say.
bool IsPlainText(std::string_view head, bool is_whole_file);
inline constexpr size_t kHeadBytes = 2 * kLineEndHorizon;  // Enough to tell.

// Whether each line of such text is a record, and can be decoded by itself.
bool EachLineStandsAlone(const InputFormat& format, std::string_view name);

// Whether reading may start in the middle of `file`.
absl::StatusOr<bool> CanCut(const StoredFile& file, const InputFormat& format);

// `format`, for text that a step has written and so has decoded already.
InputFormat Decoded(InputFormat format);

// How a step with `format` reads what another has handed to it. Nothing about
// rows that a step wrote is left to be guessed.
InputFormat FormatOfHanded(InputFormat format, const Handed& handed);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_FORMAT_FORMAT_H_
