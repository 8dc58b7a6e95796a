// A stable sort of as many pairs as fit in memory.

#ifndef MILLRACE_ENGINE_SORT_SORT_BUFFER_H_
#define MILLRACE_ENGINE_SORT_SORT_BUFFER_H_

#include <array>
#include <span>

#include "base/workspace.h"
#include "engine/format/pair_batch.h"
#include "engine/sort/sorted_pairs.h"
#include "hwy/base.h"

namespace millrace {

// Pairs fill the memory from the front, and a 16-byte entry for each fills it
// from the back. Only the entries move.
class SortBuffer : public SortedPairs {
 public:
  explicit SortBuffer(Memory memory);

  // Copies pairs from the front until it is full, and returns how many.
  size_t Add(std::span<const Pair> pairs);
  // Call this between the last Add and the first Next.
  void Sort();
  absl::StatusOr<std::span<const Pair>> Next() override;
  void Clear();
  bool empty() const { return pairs_end_ == memory_.data(); }

 private:
  using Entry = hwy::uint128_t;

  void NoteSharedStart(std::span<const Pair> pairs);
  Pair PairOf(const Entry& entry) const;
  size_t Reload(std::span<Entry> entries, size_t depth) const;

  const Memory memory_;
  char* pairs_end_;
  std::span<Entry> entries_;
  // Entries start after the bytes that all keys so far share. When those become
  // fewer, the earlier entries are stale.
  size_t shared_ = 0;
  bool stale_ = false;
  std::array<Pair, kBatchPairs> batch_;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_SORT_SORT_BUFFER_H_
