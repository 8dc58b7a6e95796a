// The hash table behind combining: from keys to 8 bytes of state, in a fixed
// amount of memory.
//
// Entries lie end to end in the order that their keys first came, so frequent
// keys share cache lines and pages. The part that is hashed into is small: an
// index of 4-byte slots, each a few bits of a hash and an entry's place.

#ifndef MILLRACE_ENGINE_COLLECT_KEY_TABLE_H_
#define MILLRACE_ENGINE_COLLECT_KEY_TABLE_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>

#include "base/streams.h"
#include "base/workspace.h"
#include "engine/format/pair_batch.h"
#include "engine/format/pair_codec.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace millrace {

class KeyTable {
 public:
  explicit KeyTable(Memory memory);

  // Calls `visit(pair, state, is_new)` for each of up to kBatchPairs pairs, in
  // order, and returns how many. It stops early at a key that needs more room.
  template <typename Visit>
  size_t Upsert(std::span<const Pair> pairs, Visit visit);

  // Calls `visit(key, state)` for each key, in the order that they came.
  template <typename Visit>
  void ForEach(Visit visit) {
    ForEachEntry([&](Entry& entry) {
      visit(std::string_view(entry.key(), entry.key_size), entry.state);
    });
  }

  // Makes room for more keys. False if the memory does not allow it.
  bool Grow();
  void Clear();
  size_t size() const { return size_; }

 private:
  // The key's bytes follow it, padded to a multiple of 8.
  struct Entry {
    char* key() { return reinterpret_cast<char*>(this + 1); }

    uint32_t hash;
    uint32_t key_size;
    int64_t state;
  };

  static constexpr int kPlaceBits = 25;  // A place counts in units of 8 bytes.
  static constexpr uint32_t kPlaceMask = (1 << kPlaceBits) - 1;
  // Keys up to this size are hashed and compared with no branch on their size.
  static constexpr size_t kShortKey = 24;
  static constexpr auto kKeyMasks = [] {
    std::array<std::array<uint64_t, 4>, kShortKey + 1> masks = {};
    for (size_t size = 0; size <= kShortKey; ++size) {
      for (size_t byte = 0; byte < size; ++byte) {
        masks[size][byte / 8] |= uint64_t{0xFF} << (byte % 8 * 8);
      }
    }
    return masks;
  }();

  static size_t EntryBytes(size_t key_size) {
    return sizeof(Entry) + (key_size + 7) / 8 * 8;
  }
  // A hash's high bits choose the slot, and its low bits tag it.
  static uint32_t TagOf(uint32_t hash) { return hash << kPlaceBits; }

  static uint32_t Hash(const Pair& pair) {
    if (pair.key_size > kShortKey) return XXH3_64bits(pair.key, pair.key_size);
    constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
    const auto& mask = kKeyMasks[pair.key_size];
    const uint64_t a = Load<uint64_t>(pair.key) & mask[0];
    const uint64_t b = Load<uint64_t>(pair.key + 8) & mask[1];
    const uint64_t c = Load<uint64_t>(pair.key + 16) & mask[2];
    const auto product = static_cast<unsigned __int128>(a ^ ~kOdd) *
                         (b ^ std::rotl((c + pair.key_size + 1) * kOdd, 29));
    return static_cast<uint64_t>(product ^ product >> 64) * kOdd >> 32;
  }

  static bool Holds(Entry& entry, const Pair& pair) {
    if (entry.key_size != pair.key_size) return false;
    if (pair.key_size > kShortKey) {
      return std::memcmp(entry.key(), pair.key, pair.key_size) == 0;
    }
    const auto& mask = kKeyMasks[pair.key_size];
    const auto difference = [&](size_t word) {
      return (Load<uint64_t>(entry.key() + 8 * word) ^
              Load<uint64_t>(pair.key + 8 * word)) &
             mask[word];
    };
    return (difference(0) | difference(1) | difference(2)) == 0;
  }

  static Entry& EntryAt(char* entries, uint32_t slot) {
    return *reinterpret_cast<Entry*>(entries + size_t{slot & kPlaceMask} * 8);
  }

  template <typename Visit>
  void ForEachEntry(Visit visit) {
    for (size_t at = sizeof(Entry); at < entry_bytes_;) {
      Entry& entry = *reinterpret_cast<Entry*>(&entry_memory_[at]);
      __builtin_prefetch(entry.key() + 1024);
      at += EntryBytes(entry.key_size);
      visit(entry);
    }
  }

  // Null if the key is new and there is no room for it.
  Entry* FindOrAdd(const Pair& pair, uint32_t hash);
  void UseSlots(size_t count);

  const Memory slot_memory_;
  // An empty slot is 0, so at place 0 is an entry that holds no key.
  const Memory entry_memory_;
  std::span<uint32_t> slots_;
  int shift_ = 0;
  size_t entry_bytes_ = 0;
  size_t size_ = 0;
};

inline KeyTable::Entry* KeyTable::FindOrAdd(const Pair& pair, uint32_t hash) {
  size_t at = hash >> shift_;
  for (; slots_[at] != 0; at = (at + 1) & (slots_.size() - 1)) {
    if ((slots_[at] & ~kPlaceMask) != TagOf(hash)) continue;
    Entry& entry = EntryAt(entry_memory_.data(), slots_[at]);
    if (Holds(entry, pair)) return &entry;
  }
  const size_t end = entry_bytes_ + EntryBytes(pair.key_size);
  if (size_ >= slots_.size() / 2 || end + MR_PADDING > entry_memory_.size()) {
    return nullptr;
  }
  slots_[at] = TagOf(hash) | entry_bytes_ / 8;
  Entry& entry = EntryAt(entry_memory_.data(), slots_[at]);
  entry = {hash, pair.key_size, 0};
  CopyPadded(entry.key(), pair.key, pair.key_size);
  entry_bytes_ = end;
  ++size_;
  return &entry;
}

// Each pass starts the cache misses of the next, so that they all overlap.
template <typename Visit>
size_t KeyTable::Upsert(std::span<const Pair> pairs, Visit visit) {
  const uint32_t* const slots = slots_.data();
  const size_t last_slot = slots_.size() - 1;
  const int shift = shift_;
  char* const entries = entry_memory_.data();

  uint32_t hashes[kBatchPairs];
  for (size_t i = 0; i < pairs.size(); ++i) {
    hashes[i] = Hash(pairs[i]);
    __builtin_prefetch(&slots[hashes[i] >> shift]);
  }

  Entry* guesses[kBatchPairs];
  for (size_t i = 0; i < pairs.size(); ++i) {
    const uint32_t tag = TagOf(hashes[i]);
    size_t at = hashes[i] >> shift;
    while ((slots[at] ^ tag) > kPlaceMask && slots[at] != 0) {
      at = (at + 1) & last_slot;
    }
    guesses[i] = &EntryAt(entries, slots[at]);
    __builtin_prefetch(guesses[i]);
    __builtin_prefetch(guesses[i]->key() +
                       std::max<size_t>(pairs[i].key_size, kShortKey) - 1);
  }

  for (size_t i = 0; i < pairs.size(); ++i) {
    if (Holds(*guesses[i], pairs[i])) [[likely]] {
      visit(pairs[i], guesses[i]->state, false);
      continue;
    }
    const size_t old_size = size_;
    Entry* const entry = FindOrAdd(pairs[i], hashes[i]);
    if (entry == nullptr) return i;
    visit(pairs[i], entry->state, size_ != old_size);
  }
  return pairs.size();
}

}  // namespace millrace

#endif  // MILLRACE_ENGINE_COLLECT_KEY_TABLE_H_
