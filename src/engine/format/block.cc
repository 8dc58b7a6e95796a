#include "engine/format/block.h"

#include <lz4.h>

#include <algorithm>
#include <cstring>

#include "base/checksum.h"
#include "engine/format/pair_batch.h"
#include "engine/format/pair_codec.h"

namespace millrace {
namespace {

uint64_t BlockChecksum(std::string_view block, uint32_t raw_size,
                       BlockPlace place) {
  const uint32_t context[] = {raw_size, place.stream, place.sequence};
  const uint64_t seed =
      Checksum({reinterpret_cast<const char*>(context), sizeof(context)}, 0);
  return Checksum(block.substr(sizeof(BlockHeader)), seed);
}

}  // namespace

std::string_view BlockSealer::Seal(char* buffer, size_t raw_size,
                                   BlockPlace place) {
  size_t stored_size = raw_size;
  if (compress_ && raw_size > 0 && raw_size <= LZ4_MAX_INPUT_SIZE) {
    compressed_.resize(std::max(compressed_.size(), raw_size + kBlockOverhead));
    const int size = LZ4_compress_default(buffer + sizeof(BlockHeader),
                                          &compressed_[sizeof(BlockHeader)],
                                          raw_size, raw_size - 1);
    if (size > 0) {
      buffer = compressed_.data();
      stored_size = size;
    }
  }
  std::memset(buffer + sizeof(BlockHeader) + stored_size, 0, MR_PADDING);
  const std::string_view block(buffer, stored_size + kBlockOverhead);
  Store(buffer, BlockHeader{static_cast<uint32_t>(stored_size),
                            static_cast<uint32_t>(raw_size),
                            BlockChecksum(block, raw_size, place)});
  return block;
}

size_t BlockSize(const char* header) {
  return Load<BlockHeader>(header).stored_size + kBlockOverhead;
}

absl::StatusOr<std::string_view> OpenBlock(std::string_view block,
                                           BlockPlace place,
                                           std::string& buffer) {
  if (block.size() < kBlockOverhead ||
      BlockSize(block.data()) != block.size()) {
    return absl::DataLossError("a block has the wrong size");
  }
  const auto header = Load<BlockHeader>(block.data());
  if (header.checksum != BlockChecksum(block, header.raw_size, place)) {
    return absl::DataLossError("a block has the wrong checksum");
  }
  const std::string_view stored =
      block.substr(sizeof(BlockHeader), header.stored_size);
  if (header.raw_size == header.stored_size) return stored;
  buffer.resize(std::max(buffer.size(), size_t{header.raw_size} + MR_PADDING));
  if (LZ4_decompress_safe(stored.data(), buffer.data(), stored.size(),
                          header.raw_size) != int64_t{header.raw_size}) {
    return absl::DataLossError("a block does not decompress");
  }
  return std::string_view(buffer.data(), header.raw_size);
}

void BlockDecoder::Start(uint32_t stream) {
  place_ = {stream, 0};
  ended_ = false;
  partial_.clear();
}

absl::Status BlockDecoder::Write(std::string_view bytes) {
  const auto wanted = [](std::string_view start) {
    return start.size() < sizeof(BlockHeader) ? kBlockOverhead
                                              : BlockSize(start.data());
  };
  while (!bytes.empty()) {
    if (partial_.empty() && wanted(bytes) <= bytes.size()) {
      const size_t size = wanted(bytes);
      MR_RETURN_IF_ERROR(Decode(bytes.substr(0, size)));
      bytes.remove_prefix(size);
      continue;
    }
    const std::string_view part =
        bytes.substr(0, wanted(partial_) - partial_.size());
    partial_ += part;
    bytes.remove_prefix(part.size());
    if (partial_.size() == wanted(partial_)) {
      MR_RETURN_IF_ERROR(Decode(partial_));
      partial_.clear();
    }
  }
  return absl::OkStatus();
}

absl::Status BlockDecoder::Finish() const {
  return ended_ && partial_.empty() ? absl::OkStatus()
                                    : absl::DataLossError("it is cut short");
}

absl::Status BlockDecoder::Decode(std::string_view block) {
  if (ended_) return absl::DataLossError("it goes on after its end");
  MR_ASSIGN_OR_RETURN(const std::string_view pairs,
                      OpenBlock(block, place_, expanded_));
  ++place_.sequence;
  ended_ = pairs.empty();
  PairBatch batch(out_);
  const char* const end = pairs.data() + pairs.size();
  for (const char* at = pairs.data(); at < end;) {
    at = DecodePair(at, batch.Append());
  }
  return batch.Flush();
}

}  // namespace millrace
