#include "engine/key_table.h"

#include <algorithm>
#include <bit>

namespace millrace {
namespace {

constexpr size_t kFirstCapacity = 16 << 10;

}  // namespace

KeyTable::KeyTable(Memory memory, uint64_t seed)
    : seed_(seed),
      slot_memory_(Carve(memory, memory.size() / 4 * 3)),
      key_memory_(memory) {
  UseSlots(std::min(kFirstCapacity,
                    std::bit_floor(slot_memory_.size() / sizeof(Slot))));
}

bool KeyTable::Grow() {
  const std::span<Slot> old = slots_;
  const size_t spare = slot_memory_.size() / sizeof(Slot) - old.size();
  if (out_of_key_memory_ || spare < 2 * old.size()) return false;
  UseSlots(std::min(4 * old.size(), std::bit_floor(spare)));
  const size_t last = slots_.size() - 1;
  for (const Slot& slot : old) {
    if (slot.key.words[2] == 0) continue;
    size_t index = Hash(slot.key, seed_) >> shift_;
    while (slots_[index].key.words[2] != 0) index = (index + 1) & last;
    slots_[index] = slot;
  }
  return true;
}

void KeyTable::Clear() {
  std::memset(slots_.data(), 0, slots_.size_bytes());
  size_ = 0;
  key_bytes_ = 0;
  out_of_key_memory_ = false;
}

bool KeyTable::KeepLongKey(Key& key) {
  const size_t size = static_cast<uint32_t>(key.words[2]);
  out_of_key_memory_ = key_bytes_ + size > key_memory_.size();
  if (out_of_key_memory_) return false;
  char* const copy = &key_memory_[key_bytes_];
  std::memcpy(copy, LongBytes(key), size);
  key_bytes_ += size;
  key.words[1] = std::bit_cast<uint64_t>(copy);
  return true;
}

void KeyTable::UseSlots(size_t capacity) {
  const std::span all(reinterpret_cast<Slot*>(slot_memory_.data()),
                      slot_memory_.size() / sizeof(Slot));
  slots_ =
      slots_.data() == all.data() ? all.last(capacity) : all.first(capacity);
  shift_ = 64 - std::countr_zero(capacity);
  std::memset(slots_.data(), 0, slots_.size_bytes());
}

}  // namespace millrace
