// The file that a map attempt writes, and how a reducer gets its part of it:
//
//   blocks of all partitions, interleaved (see block.h)
//   for each partition, the extents of its blocks
//   for each partition, where its extents are, and their checksum
//   the number of partitions, and the format's version

#ifndef MILLRACE_ENGINE_FORMAT_MAP_OUTPUT_H_
#define MILLRACE_ENGINE_FORMAT_MAP_OUTPUT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/file.h"
#include "base/streams.h"
#include "engine/format/block_writer.h"

namespace millrace {

// Appends the index to a file whose blocks end at `offset`.
absl::Status WriteIndex(const File& file, uint64_t offset,
                        const std::vector<std::vector<Extent>>& partitions);

// A missing or damaged part of a file is kDataLoss.
absl::StatusOr<std::vector<Extent>> ReadExtents(const File& file,
                                                uint32_t partition);
absl::Status ReadExactly(const File& file, Extent extent, void* out);

// Writes the stored bytes of one partition to `out`, in pieces of at most 1 MB.
// They carry their own checksums and an end mark, which the reducer verifies.
// A missing or damaged file is kNotFound or kDataLoss.
absl::Status ReadMapOutput(const std::string& path, uint32_t partition,
                           ByteSink& out);

class MapOutputSource {
 public:
  virtual ~MapOutputSource() = default;
  // Passes on what ReadMapOutput gives for this map, cut into pieces in any
  // way. Called for each map in order. Any error but kCancelled or one from
  // `out` counts as the loss of that map's output.
  virtual absl::Status Fetch(uint32_t map, uint32_t partition,
                             ByteSink& out) = 0;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_FORMAT_MAP_OUTPUT_H_
