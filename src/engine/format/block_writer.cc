#include "engine/format/block_writer.h"

#include <algorithm>
#include <bit>

#include "engine/format/pair_codec.h"

namespace millrace {
namespace {

constexpr size_t kSmallestBlock = 512;
// Not a power of two, so that the buffers do not compete for cache sets.
constexpr size_t kLargestBlock = (256 << 10) - 5 * 64;

}  // namespace

size_t BlockWriter::MemoryWanted(uint32_t streams, size_t available) {
  // All the buffers should stay in the cache, unless that makes writes small.
  constexpr size_t kCached = 4 << 20;
  return std::min(available, std::clamp(kCached, streams * (kLargestBlock / 4),
                                        streams * kLargestBlock));
}

BlockWriter::BlockWriter(const File& file, uint64_t offset, uint32_t streams,
                         Memory memory, bool compress)
    : file_(file),
      offset_(offset),
      memory_(memory),
      block_bytes_(
          std::clamp(memory.size() / streams, kSmallestBlock, kLargestBlock)),
      sealer_(compress),
      extents_(streams) {
  if (memory.size() < streams * block_bytes_) {
    own_memory_.resize(streams * block_bytes_);
    memory_ = own_memory_;
  }
  for (uint32_t stream = 0; stream < streams; ++stream) {
    buffers_.push_back({Start(stream) + sizeof(BlockHeader),
                        Start(stream) + block_bytes_ - MR_PADDING});
  }
}

absl::Status BlockWriter::Add(std::span<const Pair> pairs,
                              const uint32_t* streams) {
  Buffer* const buffers = buffers_.data();
  for (size_t i = 0; i < pairs.size(); ++i) {
    const Pair pair = pairs[i];
    const uint32_t stream = streams != nullptr ? streams[i] : 0;
    Buffer& buffer = buffers[stream];
    char* const next = buffer.next;
    if (EncodedSizeBound(pair) > static_cast<size_t>(buffer.limit - next)) {
      MR_RETURN_IF_ERROR(AddWithoutRoom(pairs[i], stream));
      continue;
    }
    __builtin_prefetch(next + 256, 1);
    buffer.next = EncodePair(next, pair);
  }
  return absl::OkStatus();
}

absl::Status BlockWriter::AddWithoutRoom(const Pair& pair, uint32_t stream) {
  MR_RETURN_IF_ERROR(FlushStream(stream));
  const size_t needed = EncodedSizeBound(pair) + kBlockOverhead;
  if (needed <= block_bytes_) {
    buffers_[stream].next = EncodePair(buffers_[stream].next, pair);
    return absl::OkStatus();
  }
  std::string block(needed, '\0');
  return WriteBlock(block.data(), EncodePair(&block[sizeof(BlockHeader)], pair),
                    stream);
}

absl::Status BlockWriter::Flush() {
  for (uint32_t stream = 0; stream < buffers_.size(); ++stream) {
    MR_RETURN_IF_ERROR(FlushStream(stream));
  }
  return absl::OkStatus();
}

absl::Status BlockWriter::FlushStream(uint32_t stream) {
  char* const empty = Start(stream) + sizeof(BlockHeader);
  const char* const end = std::exchange(buffers_[stream].next, empty);
  return end == empty ? absl::OkStatus()
                      : WriteBlock(Start(stream), end, stream);
}

absl::Status BlockWriter::WriteBlock(char* start, const char* end,
                                     uint32_t stream) {
  std::vector<Extent>& extents = extents_[stream];
  const std::string_view block =
      sealer_.Seal(start, end - start - sizeof(BlockHeader),
                   {stream, static_cast<uint32_t>(extents.size())});
  extents.push_back({offset_, block.size()});
  offset_ += block.size();
  largest_block_ = std::max<size_t>(largest_block_, end - start);
  digest_ += Load<BlockHeader>(block.data()).checksum;
  return file_.Write(block);
}

}  // namespace millrace
