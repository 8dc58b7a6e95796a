#include "records/format/format.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "base/status.h"
#include "records/codec/byte_source.h"
#include "records/codec/encoding.h"
#include "records/codec/packing.h"

namespace millrace {
namespace {

constexpr uint64_t kDefaultRecordLimit = 64 << 20;
constexpr uint64_t kDefaultFileLimit = 1 << 30;

uint64_t MachineLimit() {
  static const uint64_t limit =
      std::min(UsableMemory(), UsableAddressSpace()) / 2;
  return limit;
}

}  // namespace

uint64_t RecordLimit(const InputFormat& format) {
  uint64_t limit = format.max_record_bytes();
  if (limit == 0) {
    limit = format.records() == InputFormat::WHOLE_FILE ? kDefaultFileLimit
                                                        : kDefaultRecordLimit;
  }
  return std::min(limit, MachineLimit());
}

absl::Status RecordTooLarge(const InputFormat& format, std::string_view name,
                            uint64_t offset) {
  const uint64_t limit = RecordLimit(format);
  return BadInput(
      name, fmt::format(
                "the record at offset {}{} is larger than {} bytes; {}", offset,
                format.records() == InputFormat::WHOLE_FILE
                    ? ", which is the whole file,"
                    : "",
                limit,
                limit < MachineLimit()
                    ? "--max-record raises the limit"
                    : "--max-record cannot go past half of the memory"));
}

absl::Status RecordIncomplete(const InputFormat& format, std::string_view name,
                              uint64_t offset) {
  const bool fixed = format.records() == InputFormat::FIXED;
  return BadInput(
      name,
      fmt::format("the last record, at offset {}, has fewer than {} {}", offset,
                  fixed ? format.record_bytes() : LinesPerRecord(format),
                  fixed ? "bytes" : "lines"));
}

absl::StatusOr<InputFormat> FormatFor(const Traits& traits,
                                      InputFormat chosen) {
  MR_ASSIGN_OR_RETURN(*chosen.mutable_encoding(),
                      CheckEncoding(chosen.encoding()));
  const bool fixed = chosen.records() == InputFormat::FIXED;
  if (traits.whole_file()) {
    if (fixed || LinesPerRecord(chosen) > 1) {
      return absl::InvalidArgumentError(
          "this plugin maps whole files, so it takes no other kind of record");
    }
    chosen.set_records(InputFormat::WHOLE_FILE);
  }
  if (!fixed) return chosen;
  if (!chosen.encoding().empty() && chosen.encoding() != kRawEncoding) {
    return absl::InvalidArgumentError(
        "records of a fixed size are binary, so they take no --encoding");
  }
  if (chosen.record_bytes() == 0 ||
      chosen.record_bytes() > RecordLimit(chosen)) {
    return absl::InvalidArgumentError(
        fmt::format("a record must have 1 to {} bytes; see --max-record",
                    RecordLimit(chosen)));
  }
  return chosen;
}

uint64_t EstimateRecordBytes(const Piece& piece) {
  constexpr uint64_t kCompressionRatio = 4;
  const bool compressed = CodecOf(piece.name()) != CODEC_NONE;
  return piece.length() * (compressed ? kCompressionRatio : 1);
}

uint64_t EstimateRecordBytes(const Split& split) {
  uint64_t bytes = 0;
  for (const Piece& piece : split.pieces()) bytes += EstimateRecordBytes(piece);
  return bytes;
}

}  // namespace millrace
