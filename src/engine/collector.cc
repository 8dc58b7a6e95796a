#include "engine/collector.h"

#include <algorithm>
#include <utility>

#include "engine/key_table.h"
#include "program/builtin_reducer.h"

namespace millrace {
namespace {

// Decides when to grow the table, when to empty it and when to give it up.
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

template <Traits::Combiner kCombiner>
class NumberCollector final : public TableCollector {
 public:
  NumberCollector(const Options& options, PairSink& out)
      : TableCollector(options, options.memory, out) {}

 private:
  size_t Take(std::span<const Pair> batch) override {
    return table_.Upsert(
        batch, [&](const Pair& pair, int64_t& state, bool is_new) {
          int64_t total = state;
          if (is_new) {
            state = pair.number;
          } else if (Fold(kCombiner, total, pair.number)) [[likely]] {
            state = total;
          } else {  // Only Reduce can tell whether the whole sum overflows.
            out_batch_.Append() = pair;
          }
        });
  }

  void Drain() override {
    table_.ForEach([&](std::string_view key, int64_t state) {
      Pair& pair = out_batch_.Append(key);
      pair.number = state;
      pair.value_size = MR_NUMBER;
    });
  }
};

// Writes nothing past the copy. `size` is at least 1, and mostly tiny.
void CopyExactly(char* to, const char* from, size_t size) {
  if (size > 3) {
    std::memcpy(to, from, size);
    return;
  }
  to[0] = from[0];
  to[size / 2] = from[size / 2];
  to[size - 1] = from[size - 1];
}

// Logs each value with its key's number as it comes. Draining sorts the log
// into one list per key, by counting.
class ListCollector final : public TableCollector {
 public:
  ListCollector(Options options, PairSink& out)
      : TableCollector(options,
                       Carve(options.memory, options.memory.size() / 2), out),
        log_(Carve(options.memory,
                   std::min(options.memory.size() / 3, kLargestLog))),
        lists_(Carve(options.memory, log_.size())),
        list_ends_(reinterpret_cast<uint32_t*>(options.memory.data())),
        log_end_(log_.data()) {}

 private:
  static constexpr size_t kLargestLog = 64 << 20;
  static constexpr size_t kLongestList = 16 << 10;

  struct State {
    uint32_t id;
    uint32_t list_bytes;
  };

  size_t Take(std::span<const Pair> batch) override {
    size_t needed = log_end_ - log_.data() + MR_PADDING;
    size_t fitting = 0;
    for (; fitting < batch.size(); ++fitting) {
      const Pair& pair = batch[fitting];
      needed += EncodedSizeBound(pair) - pair.key_size;
      if (needed > log_.size()) break;
    }
    char* log = log_end_;
    const size_t taken =
        table_.Upsert(batch.first(fitting),
                      [&](const Pair& pair, int64_t& bits, bool is_new) {
                        State state = is_new ? State{next_id_++, 0}
                                             : std::bit_cast<State>(bits);
                        Store(log, state.id);
                        char* const value = log + sizeof(state.id);
                        log = EncodeValue(value, pair);
                        state.list_bytes += log - value;
                        bits = std::bit_cast<int64_t>(state);
                      });
    log_end_ = log;
    log_is_full_ = taken == fitting;
    return taken;
  }

  bool IsFull() const override { return log_is_full_; }

  void Drain() override {
    uint32_t offset = 0;
    table_.ForEach([&](std::string_view /*key*/, int64_t bits) {
      const auto state = std::bit_cast<State>(bits);
      list_ends_[state.id] = offset;
      offset += state.list_bytes;
    });
    Pair unused;
    char* const lists = lists_.data();
    uint32_t* const list_ends = list_ends_;
    for (const char *entry = log_.data(), *end = log_end_; entry < end;) {
      uint32_t& list_end = list_ends[Load<uint32_t>(entry)];
      const char* const value = entry + sizeof(uint32_t);
      entry = DecodeValue(value, unused);
      CopyExactly(lists + list_end, value, entry - value);
      list_end += entry - value;
    }
    const char* list = lists;
    table_.ForEach([&](std::string_view key, int64_t bits) {
      const char* const end = list + std::bit_cast<State>(bits).list_bytes;
      while (list < end) list = AppendList(key, list, end);
    });
    log_end_ = log_.data();
    next_id_ = 0;
  }

  // Passes on the start of a list as one pair, and returns the rest.
  const char* AppendList(std::string_view key, const char* list,
                         const char* end) {
    Pair& pair = out_batch_.Append(key);
    const char* cut = DecodeValue(list, pair);
    if (cut < end) {
      if (end - list <= ptrdiff_t{kLongestList}) cut = end;
      while (cut < end && cut - list < ptrdiff_t{kLongestList}) {
        cut = DecodeValue(cut, pair);
      }
      pair.value = list;
      pair.value_size = (cut - list) | kListBit;
    }
    return cut;
  }

  const Memory log_;
  const Memory lists_;
  // By id. It is as large as the log, where each key has an id or more.
  uint32_t* const list_ends_;
  char* log_end_;
  uint32_t next_id_ = 0;
  bool log_is_full_ = false;
};

}  // namespace

std::unique_ptr<Collector> Collector::Create(Options options, PairSink& out) {
  switch (options.combiner) {
    case Traits::SUM:
      return std::make_unique<NumberCollector<Traits::SUM>>(options, out);
    case Traits::MIN:
      return std::make_unique<NumberCollector<Traits::MIN>>(options, out);
    case Traits::MAX:
      return std::make_unique<NumberCollector<Traits::MAX>>(options, out);
    default:
      return std::make_unique<ListCollector>(std::move(options), out);
  }
}

}  // namespace millrace
