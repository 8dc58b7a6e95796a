#include "engine/collect/merge_collector.h"

#include <array>
#include <bit>
#include <charconv>

#include "engine/collect/table_collector.h"

namespace millrace {
namespace {

// A value that cannot take in the next is passed on, and that one is held in
// its place. So a key's values keep their order.
class MergeCollector final : public TableCollector {
 public:
  MergeCollector(Options options, PairSink& out)
      : TableCollector(options,
                       Carve(options.memory, options.memory.size() / 2), out),
        program_(options.program),
        values_(options.memory.first(
            std::min<size_t>(options.memory.size(), UINT32_MAX))) {}

 private:
  static constexpr size_t kLongestNumber = 20;

  // A key's state.
  struct Held {
    uint32_t offset;
    uint32_t size;
  };

  size_t Take(std::span<const Pair> batch) override {
    size_t fitting = 0;
    for (size_t needed = used_ + MR_PADDING; fitting < batch.size();
         ++fitting) {
      needed +=
          IsNumber(batch[fitting]) ? kLongestNumber : batch[fitting].value_size;
      if (needed > values_.size()) break;
    }
    // Merging waits for a pass of its own, so that its cache misses overlap.
    std::array<std::pair<const Pair*, int64_t*>, kBatchPairs> repeats;
    size_t count = 0;
    char digits[kLongestNumber];
    const size_t taken =
        table_.Upsert(batch.first(fitting),
                      [&](const Pair& pair, int64_t& state, bool is_new) {
                        if (is_new) {
                          state = Hold(TextOf(pair, digits));
                        } else {
                          const std::span<char> held = ValueIn(state);
                          __builtin_prefetch(held.data());
                          __builtin_prefetch(held.data() + held.size());
                          repeats[count++] = {&pair, &state};
                        }
                      });
    for (const auto& [pair, state] : std::span(repeats).first(count)) {
      const std::string_view later = TextOf(*pair, digits);
      bool merged = false;
      if (const absl::Status status =
              program_.Merge(ValueIn(*state), later, merged);
          !status.ok()) {
        out_batch_.Fail(status);
        break;
      }
      if (merged) continue;
      PassOn(KeyOf(*pair), *state);
      *state = Hold(later);
    }
    is_full_ = taken == fitting;
    return taken;
  }

  bool IsFull() const override { return is_full_; }

  void Drain() override {
    table_.ForEach(
        [&](std::string_view key, int64_t state) { PassOn(key, state); });
    used_ = 0;
  }

  static std::string_view TextOf(const Pair& pair,
                                 char (&digits)[kLongestNumber]) {
    if (!IsNumber(pair)) return ValueOf(pair);
    return {digits, std::to_chars(digits, std::end(digits), pair.number).ptr};
  }

  int64_t Hold(std::string_view value) {
    const Held held = {static_cast<uint32_t>(used_),
                       static_cast<uint32_t>(value.size())};
    used_ += value.copy(values_.data() + used_, value.size());
    return std::bit_cast<int64_t>(held);
  }

  std::span<char> ValueIn(int64_t state) const {
    const auto held = std::bit_cast<Held>(state);
    return values_.subspan(held.offset, held.size);
  }

  void PassOn(std::string_view key, int64_t state) {
    Pair& pair = out_batch_.Append(key);
    pair.value = ValueIn(state).data();
    pair.value_size = ValueIn(state).size();
  }

  Program& program_;
  const Memory values_;
  size_t used_ = 0;
  bool is_full_ = false;
};

}  // namespace

std::unique_ptr<Collector> MakeMergeCollector(Collector::Options options,
                                              PairSink& out) {
  return std::make_unique<MergeCollector>(std::move(options), out);
}

}  // namespace millrace
