#include "engine/format/handover.h"

#include <algorithm>

#include "base/status.h"
#include "engine/format/map_output.h"
#include "engine/format/pair_codec.h"
#include "records/format/format.h"
#include "text/scan.h"

namespace millrace {

HandoverWriter::HandoverWriter(const File& file, uint64_t part_bytes,
                               bool compress)
    : file_(file),
      part_bytes_(part_bytes),
      block_bytes_(std::clamp<uint64_t>(part_bytes, 1, kReadBytes / 2)),
      sealer_(compress) {}

absl::Status HandoverWriter::Write(std::string_view text) {
  head_ += text.substr(0, kHeadBytes - head_.size());
  while (!text.empty()) {
    const size_t size = std::min(text.size(), block_bytes_ - buffered_);
    buffer_.resize(std::max(buffer_.size(), buffered_ + size + kBlockOverhead));
    buffered_ += text.copy(payload() + buffered_, size);
    text.remove_prefix(size);
    if (buffered_ == block_bytes_) MR_RETURN_IF_ERROR(WriteText());
  }
  return absl::OkStatus();
}

// Writes the whole lines that are buffered, or all of a line that fills a
// block.
absl::Status HandoverWriter::WriteText() {
  const std::string_view text(payload(), buffered_);
  const size_t lines = WholeLinesSize(text);
  const std::string rest(lines > 0 ? text.substr(lines) : "");
  records_ += CountLines(text).newlines;
  MR_RETURN_IF_ERROR(WriteBlock(text.size() - rest.size(), lines > 0));
  buffered_ = rest.copy(payload(), rest.size());
  return absl::OkStatus();
}

absl::Status HandoverWriter::Add(std::span<const Pair> pairs) {
  for (const Pair& pair : pairs) {
    const size_t needed = buffered_ + EncodedSizeBound(pair) + kBlockOverhead;
    if (needed > buffer_.size()) buffer_.resize(needed + buffered_);
    buffered_ = EncodePair(payload() + buffered_, pair) - payload();
    ++records_;
    if (buffered_ < block_bytes_) continue;
    MR_RETURN_IF_ERROR(WriteBlock(std::exchange(buffered_, 0), true));
  }
  return absl::OkStatus();
}

absl::Status HandoverWriter::WriteBlock(size_t size, bool may_end_part) {
  if (!std::exchange(in_part_, true)) {
    parts_.emplace_back();
    ends_.add_byte_ends(0);
    ends_.add_record_ends(0);
  }
  const uint32_t part = parts_.size() - 1;
  std::vector<Extent>& blocks = parts_.back();
  const std::string_view block = sealer_.Seal(
      buffer_.data(), size, {part, static_cast<uint32_t>(blocks.size())});
  blocks.push_back({offset_, block.size()});
  offset_ += block.size();
  digest_ += Load<BlockHeader>(block.data()).checksum;

  bytes_ += size;
  ends_.set_byte_ends(part, bytes_);
  ends_.set_record_ends(part, records_);
  const uint64_t start = part > 0 ? ends_.byte_ends(part - 1) : 0;
  in_part_ = !may_end_part || bytes_ - start < part_bytes_;
  return file_.Write(block);
}

absl::Status HandoverWriter::Finish(Success& success) {
  if (!head_.empty()) records_ += CountLines({payload(), buffered_}).newlines;
  if (buffered_ > 0) MR_RETURN_IF_ERROR(WriteBlock(buffered_, true));
  ends_.set_can_cut(IsPlainText(head_, head_.size() == bytes_));
  *success.mutable_handed() = std::move(ends_);
  success.set_digest(digest_);
  success.mutable_stats()->set_records_out(records_);
  success.mutable_stats()->set_bytes_out(bytes_);
  return WriteIndex(file_, offset_, parts_);
}

absl::StatusOr<std::string_view> HandoverReader::Next() {
  if (remaining_ == 0) return std::string_view();
  while (next_block_ == extents_.size()) {
    MR_ASSIGN_OR_RETURN(extents_, ReadExtents(file_, next_part_++));
    next_block_ = 0;
  }
  const Extent extent = extents_[next_block_];
  block_.resize(std::max<size_t>(block_.size(), extent.size));
  MR_RETURN_IF_ERROR(ReadExactly(file_, extent, block_.data()));
  MR_ASSIGN_OR_RETURN(const std::string_view payload,
                      OpenBlock({block_.data(), extent.size},
                                {next_part_ - 1, next_block_++}, expanded_));
  if (payload.empty() || payload.size() > remaining_) {
    return absl::DataLossError("a part has the wrong size");
  }
  remaining_ -= payload.size();
  return payload;
}

}  // namespace millrace
