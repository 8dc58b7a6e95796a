// Writes pairs to a file as several interleaved streams of blocks.

#ifndef MILLRACE_ENGINE_FORMAT_BLOCK_WRITER_H_
#define MILLRACE_ENGINE_FORMAT_BLOCK_WRITER_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/workspace.h"
#include "engine/format/block.h"

namespace millrace {

// Where a block is in its file.
struct Extent {
  uint64_t offset;
  uint64_t size;
};

// Each stream fills a buffer of its own, which is written when it is full. So
// the pairs of a stream keep their order, and nothing has to be merged.
class BlockWriter {
 public:
  // How much of `available` bytes is worth giving to a writer.
  static size_t MemoryWanted(uint32_t streams, size_t available);

  // Appends to `file`, which is `offset` bytes long.
  BlockWriter(const File& file, uint64_t offset, uint32_t streams,
              Memory memory, bool compress);

  // Adds pairs[i] to stream streams[i], or to stream 0 if that is null.
  absl::Status Add(std::span<const Pair> pairs, const uint32_t* streams);
  // Writes what is buffered.
  absl::Status Flush();

  // For each stream.
  const std::vector<std::vector<Extent>>& extents() const { return extents_; }
  uint64_t offset() const { return offset_; }
  size_t largest_block() const {
    return largest_block_;
  }  // Before compression.
  // Depends on every byte written.
  uint64_t digest() const { return digest_; }

 private:
  struct Buffer {
    char* next;
    char* limit;
  };

  char* Start(uint32_t stream) const {
    return memory_.data() + stream * block_bytes_;
  }
  absl::Status AddWithoutRoom(const Pair& pair, uint32_t stream);
  absl::Status FlushStream(uint32_t stream);
  absl::Status WriteBlock(char* start, const char* end, uint32_t stream);

  const File& file_;
  uint64_t offset_;
  uint64_t digest_ = 0;
  size_t largest_block_ = 0;
  std::string own_memory_;  // If the given memory is too small to work in.
  Memory memory_;
  size_t block_bytes_;
  BlockSealer sealer_;
  std::vector<Buffer> buffers_;
  std::vector<std::vector<Extent>> extents_;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_FORMAT_BLOCK_WRITER_H_
