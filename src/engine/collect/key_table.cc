#include "engine/collect/key_table.h"

#include <bit>

namespace millrace {
namespace {

constexpr size_t kFirstSlots = 32 << 10;
// Below this, a sparse index costs less than filling it once more.
constexpr size_t kFewSlots = 1 << 20;

}  // namespace

KeyTable::KeyTable(Memory memory)
    : slot_memory_(Carve(memory, std::bit_floor(memory.size() / 3))),
      entry_memory_(
          memory.first(std::min(memory.size(), size_t{8} << kPlaceBits))) {
  UseSlots(std::min(kFirstSlots, slot_memory_.size() / sizeof(uint32_t)));
  entry_bytes_ = sizeof(Entry);
  EntryAt(entry_memory_.data(), 0).key_size = UINT32_MAX;
}

bool KeyTable::Grow() {
  const size_t count =
      std::min(slots_.size() * (slots_.size() < kFewSlots ? 4 : 2),
               slot_memory_.size() / sizeof(uint32_t));
  if (size_ < slots_.size() / 2 || count == slots_.size()) return false;
  UseSlots(count);
  ForEachEntry([&](Entry& entry) {
    size_t at = entry.hash >> shift_;
    while (slots_[at] != 0) at = (at + 1) & (count - 1);
    const size_t place = reinterpret_cast<char*>(&entry) - entry_memory_.data();
    slots_[at] = TagOf(entry.hash) | place / 8;
  });
  return true;
}

void KeyTable::Clear() {
  UseSlots(slots_.size());
  entry_bytes_ = sizeof(Entry);
  size_ = 0;
}

void KeyTable::UseSlots(size_t count) {
  slots_ = {reinterpret_cast<uint32_t*>(slot_memory_.data()), count};
  shift_ = 32 - std::countr_zero(count);
  std::memset(slots_.data(), 0, slots_.size_bytes());
}

}  // namespace millrace
