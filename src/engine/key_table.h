// The hash table behind combining: from keys to 8 bytes of state, in a fixed
// amount of memory.

#ifndef MILLRACE_ENGINE_KEY_TABLE_H_
#define MILLRACE_ENGINE_KEY_TABLE_H_

#include <array>
#include <cstdint>
#include <cstring>
#include <span>

#include "base/streams.h"
#include "engine/pair_batch.h"
#include "engine/pair_codec.h"
#include "engine/workspace.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace millrace {

class KeyTable {
 public:
  // Tables that feed each other need different seeds: keys that arrive in one
  // table's order would pile up in the other.
  KeyTable(Memory memory, uint64_t seed);

  // Calls `visit(pair, state, is_new)` for each of up to kBatchPairs pairs, in
  // order, and returns how many. It stops early at a key that needs more room.
  template <typename Visit>
  size_t Upsert(std::span<const Pair> pairs, Visit visit);

  // Calls `visit(pair, state)` for each key, with only the pair's key set.
  template <typename Visit>
  void ForEach(Visit visit);

  // Makes room for more keys. False if the memory does not allow it.
  bool Grow();
  void Clear();
  size_t size() const { return size_; }

 private:
  // A short key is its bytes, zeros, and its size plus one in the last byte. A
  // long one is its hash, its address, and its size under kLongMark.
  struct Key {
    uint64_t words[3];
  };
  struct Slot {
    Key key;  // The last word is 0 in an empty slot.
    int64_t state;
  };
  static constexpr size_t kLongestShortKey = sizeof(Key) - 1;
  static constexpr uint64_t kLongMark = uint64_t{0xFF} << 56;
  static constexpr auto kShortKeyMasks = [] {
    std::array<std::array<uint64_t, 4>, kLongestShortKey + 1> masks = {};
    for (size_t size = 0; size <= kLongestShortKey; ++size) {
      for (size_t byte = 0; byte < size; ++byte) {
        masks[size][byte / 8] |= uint64_t{0xFF} << (byte % 8 * 8);
      }
      masks[size][3] = (size + 1) << 56;
    }
    return masks;
  }();

  static bool IsLong(const Key& key) { return key.words[2] >= kLongMark; }
  static const char* LongBytes(const Key& key) {
    return std::bit_cast<const char*>(key.words[1]);
  }

  static Key MakeKey(const Pair& pair) {
    if (pair.key_size > kLongestShortKey) {
      return {{XXH3_64bits(pair.key, pair.key_size),
               std::bit_cast<uint64_t>(pair.key), kLongMark | pair.key_size}};
    }
    const auto& mask = kShortKeyMasks[pair.key_size];
    return {{Load<uint64_t>(pair.key) & mask[0],
             Load<uint64_t>(pair.key + 8) & mask[1],
             (Load<uint64_t>(pair.key + 16) & mask[2]) | mask[3]}};
  }

  static uint64_t Hash(const Key& key, uint64_t seed) {
    constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
    if (IsLong(key)) return (key.words[0] ^ seed) * kOdd;
    const auto product =
        static_cast<unsigned __int128>(key.words[0] ^ seed) *
        (key.words[1] ^ kOdd ^ std::rotl(key.words[2] * kOdd, 29));
    return static_cast<uint64_t>(product ^ product >> 64) * kOdd;
  }

  static bool Matches(const Key& held, const Key& key) {
    const uint64_t ends_differ =
        (held.words[0] ^ key.words[0]) | (held.words[2] ^ key.words[2]);
    if ((ends_differ | (held.words[1] ^ key.words[1])) == 0) [[likely]] {
      return true;
    }
    return IsLong(key) && ends_differ == 0 &&
           std::memcmp(LongBytes(held), LongBytes(key),
                       static_cast<uint32_t>(key.words[2])) == 0;
  }

  bool KeepLongKey(Key& key);
  void UseSlots(size_t capacity);

  const uint64_t seed_;
  // The slots move from one end of this to the other each time that they grow.
  const Memory slot_memory_;
  const Memory key_memory_;
  size_t key_bytes_ = 0;
  bool out_of_key_memory_ = false;
  std::span<Slot> slots_;
  int shift_ = 0;
  size_t size_ = 0;
};

template <typename Visit>
size_t KeyTable::Upsert(std::span<const Pair> pairs, Visit visit) {
  struct Probe {
    Key key;
    Slot* slot;
  };
  Probe probes[kBatchPairs];
  Slot* const first = slots_.data();
  Slot* const end = first + slots_.size();
  const uint64_t seed = seed_;
  const int shift = shift_;
  // All of the batch's cache misses start here, and so overlap.
  for (size_t i = 0; i < pairs.size(); ++i) {
    const Key key = MakeKey(pairs[i]);
    Slot* const slot = first + (Hash(key, seed) >> shift);
    __builtin_prefetch(slot, 1);
    probes[i] = {key, slot};
  }
  for (size_t i = 0; i < pairs.size(); ++i) {
    Key& key = probes[i].key;
    for (Slot* slot = probes[i].slot;;
         slot = slot + 1 == end ? first : slot + 1) {
      if (Matches(slot->key, key)) [[likely]] {
        visit(pairs[i], slot->state, false);
        break;
      }
      if (slot->key.words[2] != 0) continue;
      if (size_ >= slots_.size() / 2) return i;
      if (IsLong(key) && !KeepLongKey(key)) return i;
      ++size_;
      slot->key = key;
      visit(pairs[i], slot->state, true);
      break;
    }
  }
  return pairs.size();
}

template <typename Visit>
void KeyTable::ForEach(Visit visit) {
  // Finding the used slots first avoids a branch that cannot be predicted.
  constexpr size_t kStride = 64;
  for (Slot* run = slots_.data(); run < slots_.data() + slots_.size();
       run += kStride) {
    uint64_t used = 0;
    for (size_t i = 0; i < kStride; ++i) {
      used |= uint64_t{run[i].key.words[2] != 0} << i;
    }
    for (; used != 0; used &= used - 1) {
      Slot& slot = run[std::countr_zero(used)];
      Pair pair;
      if (IsLong(slot.key)) {
        pair.key = LongBytes(slot.key);
        pair.key_size = static_cast<uint32_t>(slot.key.words[2]);
      } else {
        pair.key = reinterpret_cast<const char*>(&slot.key);
        pair.key_size = (slot.key.words[2] >> 56) - 1;
      }
      visit(pair, slot.state);
    }
  }
}

}  // namespace millrace

#endif  // MILLRACE_ENGINE_KEY_TABLE_H_
