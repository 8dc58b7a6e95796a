// Merges sorted runs that were spilled to a file.

#ifndef MILLRACE_ENGINE_SORT_RUN_MERGER_H_
#define MILLRACE_ENGINE_SORT_RUN_MERGER_H_

#include <memory>
#include <span>
#include <vector>

#include "base/file.h"
#include "engine/format/block_writer.h"
#include "engine/sort/sorted_pairs.h"

namespace millrace {

struct Run {
  std::vector<Extent> blocks;
  size_t largest_block;  // Before compression.
};

// Of equal keys, that of the earlier run comes first. It holds one block of
// each run. The arguments must outlive it.
std::unique_ptr<SortedPairs> MergeRuns(const File& file,
                                       std::span<const Run> runs);

}  // namespace millrace

#endif  // MILLRACE_ENGINE_SORT_RUN_MERGER_H_
