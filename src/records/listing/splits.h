// From the files of a job to the inputs of its map tasks.

#ifndef MILLRACE_RECORDS_LISTING_SPLITS_H_
#define MILLRACE_RECORDS_LISTING_SPLITS_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "base/progress.h"
#include "records/listing/listing.h"

namespace millrace {

// Cuts large files and packs small ones, keeping input order. The result
// depends on the arguments and the files alone, and has at least one split.
// `format` is from FormatFor. A `split_bytes` of 0 picks a size, which
// makes at least `wanted_splits` unless the input is small. It may read whole
// files, and stops if `progress` is cancelled.
absl::StatusOr<std::vector<Split>> PlanSplits(Listing listing,
                                              const Traits& traits,
                                              const InputFormat& format,
                                              uint64_t split_bytes,
                                              uint32_t wanted_splits = 8,
                                              Progress* progress = nullptr);

// Shortens `files` to about `bytes`, as far as they can be cut. Returns whether
// it has left anything out.
absl::StatusOr<bool> KeepFirstBytes(uint64_t bytes, const InputFormat& format,
                                    std::vector<Piece>& files);

// Where the pieces of `file` start, if it is to be cut into `count` even ones.
// It may add to `file` what each of them needs to know.
using CutFinder = std::function<absl::StatusOr<std::vector<uint64_t>>(
    Piece& file, uint64_t count)>;

// The part of PlanSplits that reads nothing.
absl::StatusOr<std::vector<Split>> CutAndPack(
    std::vector<Piece> files, const Traits& traits, const InputFormat& format,
    uint64_t split_bytes, uint32_t wanted_splits, const CutFinder& find_cuts);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_LISTING_SPLITS_H_
