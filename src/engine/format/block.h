// The unit of every scratch file: encoded pairs under a checksum.
//
//   header (16 bytes), pairs (LZ4 if that is smaller), MR_PADDING zeros
//
// The checksum also covers the block's place in its stream, so a block that is
// lost, repeated or moved is noticed. A block with no pairs ends a stream.

#ifndef MILLRACE_ENGINE_FORMAT_BLOCK_H_
#define MILLRACE_ENGINE_FORMAT_BLOCK_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "base/streams.h"

namespace millrace {

struct BlockHeader {
  uint32_t stored_size;  // Of the pairs as stored.
  uint32_t raw_size;
  uint64_t checksum;
};

inline constexpr size_t kBlockOverhead = sizeof(BlockHeader) + MR_PADDING;

struct BlockPlace {
  uint32_t stream = 0;
  uint32_t sequence = 0;
};

class BlockSealer {
 public:
  explicit BlockSealer(bool compress) : compress_(compress) {}

  // `buffer` holds `raw_size` bytes of pairs after room for a header, and has
  // room for the padding. The result is valid until the next call.
  std::string_view Seal(char* buffer, size_t raw_size, BlockPlace place);

 private:
  bool compress_;
  std::string compressed_;
};

// The size of the block that starts with these sizeof(BlockHeader) bytes.
size_t BlockSize(const char* header);

// The padded pairs of a block, which may be kept in `buffer`; or kDataLoss.
absl::StatusOr<std::string_view> OpenBlock(std::string_view block,
                                           BlockPlace place,
                                           std::string& buffer);

// Takes a stream of blocks, cut in any way, and passes its pairs on.
class BlockDecoder : public ByteSink {
 public:
  explicit BlockDecoder(PairSink& out) : out_(out) {}

  void Start(uint32_t stream);
  // Damage is kDataLoss.
  absl::Status Write(std::string_view bytes) override;
  // kDataLoss unless the stream has ended, and ended there.
  absl::Status Finish() const;

 private:
  absl::Status Decode(std::string_view block);

  PairSink& out_;
  BlockPlace place_;
  bool ended_ = false;
  std::string partial_;
  std::string expanded_;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_FORMAT_BLOCK_H_
