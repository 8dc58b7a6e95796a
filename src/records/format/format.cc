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

}  // namespace

uint64_t MachineRecordLimit() {
  static const uint64_t limit =
      std::min(UsableMemory(), UsableAddressSpace()) / 2;
  return limit;
}

uint64_t RecordLimit(const InputFormat& format) {
  uint64_t limit = format.max_record_bytes();
  if (limit == 0) {
    limit = format.records() == InputFormat::WHOLE_FILE ? kDefaultFileLimit
                                                        : kDefaultRecordLimit;
  }
  return std::min(limit, MachineRecordLimit());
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

bool IsPlainText(std::string_view head, bool is_whole_file) {
  return PackingOfContents(head) == nullptr &&
         !HasMacLineEnds(head, is_whole_file) &&
         FindByteOrderMark(head).encoding.empty();
}

bool EachLineStandsAlone(const InputFormat& format) {
  const std::string& encoding = format.encoding();
  return LinesPerRecord(format) == 1 &&
         (encoding.empty() || encoding == kUtf8 || encoding == kRawEncoding);
}

absl::StatusOr<bool> CanCut(const StoredFile& file, const InputFormat& format) {
  if (format.records() == InputFormat::WHOLE_FILE ||
      CodecOf(file.name()) != CODEC_NONE) {
    return false;
  }
  const std::string& encoding = format.encoding();
  if (format.records() == InputFormat::FIXED || encoding == kRawEncoding) {
    return true;
  }
  std::string buffer(kHeadBytes, '\0');
  MR_ASSIGN_OR_RETURN(const std::string_view head, file.Read(0, buffer));
  if (PackingOfName(file.name(), head) != nullptr ||
      !IsPlainText(head, head.size() == file.size())) {
    return false;
  }
  return encoding.empty() || encoding == kUtf8 ||
         (FindByteOrderMark(head).bytes.empty() && IsSingleByte(encoding));
}

InputFormat Decoded(InputFormat format) {
  if (format.encoding() != kRawEncoding) format.clear_encoding();
  return format;
}

}  // namespace millrace
