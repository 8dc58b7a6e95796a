// What all collectors share: deciding when to grow the table, when to empty it
// and when to give it up.

#ifndef MILLRACE_ENGINE_COLLECT_TABLE_COLLECTOR_H_
#define MILLRACE_ENGINE_COLLECT_TABLE_COLLECTOR_H_

#include <algorithm>
#include <functional>

#include "engine/collect/collector.h"
#include "engine/collect/key_table.h"

namespace millrace {

class TableCollector : public Collector {
 public:
  absl::Status Add(std::span<const Pair> pairs) final {
    while (!pairs.empty() && !standing_aside_) {
      const auto batch = pairs.first(std::min(pairs.size(), kBatchPairs));
      const size_t taken = Take(batch);
      MR_RETURN_IF_ERROR(out_batch_.Flush());
      pairs_seen_ += taken;
      pairs = pairs.subspan(taken);
      if (taken == batch.size()) continue;
      if (table_.size() > 0) {
        MR_RETURN_IF_ERROR(MakeRoom());
      } else {  // This one pair is too large to hold.
        MR_RETURN_IF_ERROR(out_.Add(pairs.first(1)));
        pairs = pairs.subspan(1);
        table_.Clear();
      }
    }
    return pairs.empty() ? absl::OkStatus() : out_.Add(pairs);
  }

  absl::Status Finish() final {
    if (!standing_aside_) Drain();
    standing_aside_ = true;
    return out_batch_.Flush();
  }

  bool standing_aside() const { return standing_aside_; }

 protected:
  TableCollector(const Options& options, Memory table_memory, PairSink& out)
      : table_(table_memory),
        out_batch_(out),
        out_(out),
        fraction_done_(options.fraction_done) {}

  // Takes pairs from the front of a batch until there is no room; says how
  // many.
  virtual size_t Take(std::span<const Pair> batch) = 0;
  // Whether Take stopped for lack of room outside the table.
  virtual bool IsFull() const { return false; }
  // Appends all that is held to out_batch_.
  virtual void Drain() = 0;

  KeyTable table_;
  PairBatch out_batch_;

 private:
  // Pairs per key, above which collecting pays.
  static constexpr double kGainToGrow = 3;
  static constexpr double kGainToRefill = 1.5;

  absl::Status MakeRoom() {
    const bool worth_growing = IsFull() || IsWorthGrowing();
    pairs_at_growth_ = pairs_seen_;
    keys_at_growth_ = table_.size();
    if (worth_growing && !IsFull() && table_.Grow()) return absl::OkStatus();
    if (!worth_growing ||
        pairs_seen_ - pairs_at_drain_ < kGainToRefill * table_.size()) {
      return Finish();
    }
    Drain();
    MR_RETURN_IF_ERROR(out_batch_.Flush());
    table_.Clear();
    pairs_at_drain_ = pairs_seen_;
    keys_at_growth_ = 0;
    return absl::OkStatus();
  }

  // If keys are drawn evenly, the share of pairs that found theirs in the table
  // is the share of all keys that the table holds. That tells how many keys
  // there are, long before most of them have repeated.
  bool IsWorthGrowing() const {
    if (!fraction_done_) return true;
    const double pairs = pairs_seen_ - pairs_at_growth_;
    const double hit_rate = 1 - (table_.size() - keys_at_growth_) / pairs;
    const double keys_held = (table_.size() + keys_at_growth_) / 2.0;
    const double all_pairs = pairs_seen_ / std::max(fraction_done_(), 1e-6);
    return hit_rate > 0.5 || all_pairs * hit_rate > kGainToGrow * keys_held;
  }

  PairSink& out_;
  const std::function<double()> fraction_done_;
  bool standing_aside_ = false;
  uint64_t pairs_seen_ = 0;
  uint64_t pairs_at_drain_ = 0;
  uint64_t pairs_at_growth_ = 0;
  uint64_t keys_at_growth_ = 0;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_COLLECT_TABLE_COLLECTOR_H_
