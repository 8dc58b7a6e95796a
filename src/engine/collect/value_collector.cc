#include "engine/collect/value_collector.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "engine/collect/table_collector.h"

namespace millrace {
namespace {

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

// For pairs that all have one short value, as when a job counts or only has
// keys. A key's list is then that value and how often it came.
class RepeatCollector final : public TableCollector {
 public:
  static bool CanRepeat(const Pair& pair) {
    return IsNumber(pair) || pair.value_size <= sizeof(uint64_t);
  }

  RepeatCollector(const Options& options, const Pair& first, PairSink& out)
      : TableCollector(options, options.memory, out),
        value_size_(first.value_size),
        value_bits_(ValueBits(first)) {
    EncodeValue(value_.data(), first);
  }

  // How many pairs from the front have the value.
  size_t CountAlike(std::span<const Pair> pairs) const {
    return std::ranges::find_if(pairs,
                                [&](const Pair& pair) {
                                  return pair.value_size != value_size_ ||
                                         ValueBits(pair) != value_bits_;
                                }) -
           pairs.begin();
  }

 private:
  using Encoded = std::array<char, 2 * kPairOverhead + MR_PADDING>;

  static uint64_t ValueBits(const Pair& pair) {
    return IsNumber(pair) ? pair.number
                          : OrderedPrefix(pair.value, pair.value_size);
  }

  size_t Take(std::span<const Pair> batch) override {
    return table_.Upsert(batch,
                         [](const Pair& /*pair*/, int64_t& count, bool is_new) {
                           count = is_new ? 1 : count + 1;
                         });
  }

  void Drain() override {
    size_t next_list = 0;
    table_.ForEach([&](std::string_view key, int64_t count) {
      Pair& pair = out_batch_.Append(key);
      DecodeValue(value_.data(), pair);
      if (count == 1) return;
      char* const list = lists_[next_list++ % lists_.size()].data();
      pair.value_size =
          (EncodeValue(EncodeRepeats(list, count), pair) - list) | kListBit;
      pair.value = list;
    });
  }

  const uint32_t value_size_;
  const uint64_t value_bits_;
  Encoded value_ = {};
  std::array<Encoded, kBatchPairs> lists_ = {};  // For the batch not yet sent.
};

// Counts repeats while it can, and makes lists from the first other value on.
class ValueCollector final : public Collector {
 public:
  ValueCollector(Options options, PairSink& out)
      : options_(std::move(options)), out_(out) {}

  absl::Status Add(std::span<const Pair> pairs) override {
    if (pairs.empty()) return absl::OkStatus();
    if (!repeats_ && !lists_ && RepeatCollector::CanRepeat(pairs.front())) {
      repeats_.emplace(options_, pairs.front(), out_);
    }
    if (repeats_) {
      const size_t alike = repeats_->standing_aside()
                               ? pairs.size()
                               : repeats_->CountAlike(pairs);
      MR_RETURN_IF_ERROR(repeats_->Add(pairs.first(alike)));
      if (alike == pairs.size()) return absl::OkStatus();
      pairs = pairs.subspan(alike);
      MR_RETURN_IF_ERROR(repeats_->Finish());
      repeats_.reset();
    }
    if (!lists_) lists_.emplace(options_, out_);
    return lists_->Add(pairs);
  }

  absl::Status Finish() override {
    if (repeats_) return repeats_->Finish();
    return lists_ ? lists_->Finish() : absl::OkStatus();
  }

 private:
  const Options options_;
  PairSink& out_;
  std::optional<RepeatCollector> repeats_;
  std::optional<ListCollector> lists_;
};

}  // namespace

std::unique_ptr<Collector> MakeValueCollector(Collector::Options options,
                                              PairSink& out) {
  return std::make_unique<ValueCollector>(std::move(options), out);
}

}  // namespace millrace
