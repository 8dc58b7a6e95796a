// Turns sorted pairs into what Reduce and Combine read.

#ifndef MILLRACE_ENGINE_SORT_GROUPER_H_
#define MILLRACE_ENGINE_SORT_GROUPER_H_

#include <array>
#include <optional>
#include <string>

#include "base/progress.h"
#include "engine/format/key_prefix.h"
#include "engine/format/pair_batch.h"
#include "engine/sort/sorted_pairs.h"

namespace millrace {

// Unpacks lists, and marks where the keys' prefix changes.
class Grouper : public GroupSource {
 public:
  Grouper(SortedPairs& input, PrefixRule prefix, Progress& progress)
      : input_(input), prefix_(prefix), progress_(progress) {}

  absl::StatusOr<Groups> Next() override;

  uint64_t pairs_read() const { return pairs_read_; }

 private:
  absl::Status Refill();
  // Adds values of the list to the `count` pairs of the batch; returns how many
  // it then has.
  size_t Unpack(size_t count);

  SortedPairs& input_;
  const PrefixRule prefix_;
  Progress& progress_;
  std::span<const Pair> unread_;
  Pair list_ = {};  // Its value_size is the bytes left to unpack.
  Pair repeated_ = {};
  uint64_t repeats_ = 0;  // Of `repeated_`, still to give out.
  std::optional<std::string_view> group_;
  std::string kept_group_;
  uint64_t pairs_read_ = 0;
  std::array<Pair, kBatchPairs> pairs_;
  std::array<uint8_t, kBatchPairs> starts_;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_SORT_GROUPER_H_
