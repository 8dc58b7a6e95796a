// Values that Reduce must go through more than once.

#ifndef MILLRACE_SAVED_VALUES_H_
#define MILLRACE_SAVED_VALUES_H_

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "millrace/host.h"

namespace millrace {
inline namespace sdk {

// Holds a few megabytes in memory, and the rest in a scratch file.
class SavedValues {
 public:
  bool empty() const { return held_.empty() && blocks_.empty(); }

  void Clear() {
    held_.clear();
    blocks_.clear();
  }

  void Add(std::string_view value) {
    if (held_.size() >= kMostHeld) Spill();
    const auto size = static_cast<uint32_t>(value.size());
    held_.append(reinterpret_cast<const char*>(&size), sizeof size)
        .append(value);
  }

  // Calls `visit(value)` for each, in order.
  template <typename Visit>
  void ForEach(Visit visit) {
    for (const Block& block : blocks_) {
      loaded_.resize(block.size);
      detail::Check(
          detail::Host().load(block.offset, loaded_.data(), block.size));
      VisitAll(loaded_, visit);
    }
    VisitAll(held_, visit);
  }

 private:
  struct Block {
    uint64_t offset;
    size_t size;
  };

  static constexpr size_t kMostHeld = 4 << 20;

  template <typename Visit>
  static void VisitAll(std::string_view block, Visit& visit) {
    while (!block.empty()) {
      uint32_t size = 0;
      std::memcpy(&size, block.data(), sizeof size);
      visit(std::string_view(block.data() + sizeof size, size));
      block.remove_prefix(sizeof size + size);
      detail::Pulse();
    }
  }

  __attribute__((noinline)) void Spill() {
    Block& block = blocks_.emplace_back(Block{0, held_.size()});
    detail::Check(detail::Host().save(detail::ToBytes(held_), &block.offset));
    held_.clear();
  }

  std::string held_;
  std::string loaded_;
  std::vector<Block> blocks_;
};

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_SAVED_VALUES_H_
