// The file in which a task hands its text or its pairs to a later step.
//
// It has the layout of map output (see map_output.h), with parts in place of
// partitions. The parts follow each other, and each ends with a line or a pair,
// so that they can go to different tasks.

#ifndef MILLRACE_ENGINE_FORMAT_HANDOVER_H_
#define MILLRACE_ENGINE_FORMAT_HANDOVER_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/file.h"
#include "base/streams.h"
#include "engine/format/block_writer.h"
#include "proto/task.pb.h"

namespace millrace {

// Give it either text or pairs. Its blocks depend on those alone, and not on
// how they were batched.
class HandoverWriter : public ByteSink, public PairSink {
 public:
  HandoverWriter(const File& file, uint64_t part_bytes, bool compress);

  absl::Status Write(std::string_view text) override;
  absl::Status Add(std::span<const Pair> pairs) override;
  // Completes the file, and fills in what `success` says of it.
  absl::Status Finish(Success& success);

 private:
  char* payload() { return &buffer_[sizeof(BlockHeader)]; }
  absl::Status WriteText();
  absl::Status WriteBlock(size_t size, bool may_end_part);

  const File& file_;
  const uint64_t part_bytes_;
  const size_t block_bytes_;
  BlockSealer sealer_;
  std::string buffer_;
  size_t buffered_ = 0;
  std::string head_;  // The start of the text.

  std::vector<std::vector<Extent>> parts_;
  bool in_part_ = false;
  HandedFile ends_;
  uint64_t bytes_ = 0;
  uint64_t records_ = 0;
  uint64_t offset_ = 0;
  uint64_t digest_ = 0;
};

// Reads the blocks of one piece, and verifies them.
class HandoverReader {
 public:
  HandoverReader(File file, const Piece& piece)
      : file_(std::move(file)),
        next_part_(piece.handed().first_part()),
        remaining_(piece.length()) {}

  // Text or encoded pairs, padded, and valid until the next call. Empty at the
  // end.
  absl::StatusOr<std::string_view> Next();
  uint64_t remaining() const { return remaining_; }

 private:
  const File file_;
  uint32_t next_part_;
  uint64_t remaining_;
  std::vector<Extent> extents_;  // Of the part before `next_part_`.
  uint32_t next_block_ = 0;
  std::string block_;
  std::string expanded_;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_FORMAT_HANDOVER_H_
