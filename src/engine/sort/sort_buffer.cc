#include "engine/sort/sort_buffer.h"

#include <algorithm>
#include <vector>

#include "engine/format/pair_codec.h"
#include "engine/sort/sort_numbers.h"

namespace millrace {
namespace {

// An entry is one 128-bit number: 11 bytes of the key, how many of them there
// are (kGoesOn if there are more), and the pair's offset. Offsets rise with
// input order, so sorting the numbers is stable.
constexpr size_t kEntryKeyBytes = 11;
constexpr uint64_t kGoesOn = kEntryKeyBytes + 1;
constexpr size_t kLargestBuffer = size_t{1} << 32;
constexpr size_t kPrefetchDistance = 24;
constexpr size_t kFirstWindow = 128;

constexpr auto kKeyMasks = [] {
  std::array<hwy::uint128_t, kGoesOn + 1> masks = {};
  for (size_t size = 0; size <= kGoesOn; ++size) {
    for (size_t byte = 0; byte < std::min(size, kEntryKeyBytes); ++byte) {
      (byte < 8 ? masks[size].hi : masks[size].lo) |= uint64_t{0xFF}
                                                      << (56 - byte % 8 * 8);
    }
  }
  return masks;
}();

hwy::uint128_t MakeEntry(const char* key, size_t size, uint32_t offset) {
  size = std::min(size, kGoesOn);
  const hwy::uint128_t& mask = kKeyMasks[size];
  return {.lo = (__builtin_bswap64(Load<uint64_t>(key + 8)) & mask.lo) |
                size << 32 | offset,
          .hi = __builtin_bswap64(Load<uint64_t>(key)) & mask.hi};
}

uint32_t OffsetOf(const hwy::uint128_t& entry) { return entry.lo; }

// Whether only later bytes can tell the order of two keys.
bool AreTied(const hwy::uint128_t& a, const hwy::uint128_t& b) {
  return ((a.hi ^ b.hi) | (a.lo ^ b.lo) >> 32 |
          (static_cast<uint8_t>(a.lo >> 32) ^ kGoesOn)) == 0;
}

size_t SharedBytes(const char* a, const char* b, size_t limit) {
  for (size_t at = 0; at < limit; at += 8) {
    const uint64_t difference = Load<uint64_t>(a + at) ^ Load<uint64_t>(b + at);
    if (difference != 0) {
      return std::min(at + std::countr_zero(difference) / 8, limit);
    }
  }
  return limit;
}

}  // namespace

SortBuffer::SortBuffer(Memory memory)
    : memory_(memory.first(std::min(memory.size(), kLargestBuffer))) {
  Clear();
}

void SortBuffer::Clear() {
  pairs_end_ = memory_.data();
  entries_ = {reinterpret_cast<Entry*>(memory_.data() + memory_.size()), 0};
}

void SortBuffer::NoteSharedStart(std::span<const Pair> pairs) {
  if (pairs.empty()) return;
  Pair first = pairs.front();
  if (!empty()) DecodePair(memory_.data(), first);
  size_t shared = empty() ? first.key_size : shared_;
  for (size_t i = 0; i < pairs.size() && shared > 0; ++i) {
    shared = SharedBytes(first.key, pairs[i].key,
                         std::min<size_t>(shared, pairs[i].key_size));
  }
  stale_ = !empty() && (stale_ || shared < shared_);
  shared_ = shared;
}

size_t SortBuffer::Add(std::span<const Pair> pairs) {
  NoteSharedStart(pairs);
  const size_t shared = shared_;
  char* const start = memory_.data();
  char* out = pairs_end_;
  Entry* entry = entries_.data();
  size_t count = 0;
  for (; count < pairs.size(); ++count) {
    const Pair pair = pairs[count];
    const size_t room = reinterpret_cast<char*>(entry) - out;
    if (EncodedSizeBound(pair) + sizeof(Entry) + MR_PADDING > room) break;
    *--entry =
        MakeEntry(pair.key + shared, pair.key_size - shared, out - start);
    out = EncodePair(out, pair);
  }
  pairs_end_ = out;
  entries_ = {entry, entries_.size() + count};
  return count;
}

inline Pair SortBuffer::PairOf(const Entry& entry) const {
  Pair pair;
  DecodePair(memory_.data() + OffsetOf(entry), pair);
  return pair;
}

// Makes entries whose keys agree up to `depth` anew, from where they differ.
// Returns that place.
size_t SortBuffer::Reload(std::span<Entry> entries, size_t depth) const {
  const auto for_each = [&](auto visit) {
    for (size_t i = 0; i < entries.size(); ++i) {
      if (i + kPrefetchDistance < entries.size()) {
        __builtin_prefetch(memory_.data() + depth +
                           OffsetOf(entries[i + kPrefetchDistance]));
      }
      if (!visit(entries[i], PairOf(entries[i]))) return;
    }
  };
  const Pair first = PairOf(entries[0]);
  // A little at a time, or a late short key would waste a long scan of the
  // rest.
  for (size_t window = kFirstWindow;; window *= 2) {
    size_t shared = std::min(window, first.key_size - depth);
    for_each([&](const Entry& /*entry*/, const Pair& pair) {
      shared = SharedBytes(first.key + depth, pair.key + depth,
                           std::min(shared, pair.key_size - depth));
      return shared > 0;
    });
    depth += shared;
    if (shared < window) break;
  }
  for_each([&](Entry& entry, const Pair& pair) {
    entry = MakeEntry(pair.key + depth, pair.key_size - depth, OffsetOf(entry));
    return true;
  });
  return depth;
}

// Entries hold only 11 bytes of a key, so one sort leaves runs of ties. Each is
// reloaded from where its keys differ, and sorted again. `open` is a stack of
// ranges, each inside the one below it; all that comes before the top range's
// first entry is in its final order.
void SortBuffer::Sort() {
  // Entries that are sorted on their bytes from `depth`, but may have ties.
  struct Range {
    std::span<Entry> entries;
    size_t depth;
  };
  std::ranges::reverse(entries_);  // Into input order, which may be sorted.
  if (stale_ && !entries_.empty()) shared_ = Reload(entries_, shared_);
  SortNumbers(entries_);
  std::vector<Range> open = {{entries_, shared_}};
  const Entry* prefetched = entries_.data();
  while (!open.empty()) {
    auto& [entries, depth] = open.back();
    const auto tie = std::adjacent_find(
        entries.begin(), entries.end(),
        [](const Entry& a, const Entry& b) { return AreTied(a, b); });
    if (tie == entries.end()) {
      open.pop_back();
      continue;
    }
    const std::span tied(
        tie, std::find_if_not(tie, entries.end(), [&](const Entry& entry) {
          return AreTied(*tie, entry);
        }));
    entries = {tied.end(), entries.end()};
    // The next ties are often close behind.
    const Entry* const horizon =
        entries.data() + std::min(entries.size(), kPrefetchDistance);
    for (prefetched = std::max<const Entry*>(prefetched, entries.data());
         prefetched < horizon; ++prefetched) {
      __builtin_prefetch(memory_.data() + OffsetOf(*prefetched));
      __builtin_prefetch(memory_.data() + OffsetOf(*prefetched) + depth +
                         2 * kEntryKeyBytes);
    }
    const size_t tied_depth = Reload(tied, depth + kEntryKeyBytes);
    SortNumbers(tied);
    open.push_back({tied, tied_depth});
  }
}

absl::StatusOr<std::span<const Pair>> SortBuffer::Next() {
  const size_t count = std::min(entries_.size(), batch_.size());
  for (size_t i = 0; i < count; ++i) {
    if (i + kPrefetchDistance < entries_.size()) {
      const char* ahead =
          memory_.data() + OffsetOf(entries_[i + kPrefetchDistance]);
      __builtin_prefetch(ahead);
      __builtin_prefetch(ahead + 63);
    }
    const char* end =
        DecodePair(memory_.data() + OffsetOf(entries_[i]), batch_[i]);
    __builtin_prefetch(end - 1);
  }
  entries_ = entries_.subspan(count);
  return std::span<const Pair>(batch_.data(), count);
}

}  // namespace millrace
