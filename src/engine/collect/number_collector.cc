#include "engine/collect/number_collector.h"

#include <array>
#include <optional>
#include <string>

#include "engine/collect/table_collector.h"
#include "engine/collect/value_collector.h"
#include "millrace/decimal.h"

namespace millrace {
namespace {

// A SmallDecimal in the 8 bytes that the table has for a key.
constexpr int kScaleBits = 6;

std::optional<int64_t> Pack(sdk::SmallDecimal number) {
  int64_t packed = 0;
  if (__builtin_mul_overflow(number.units, 1 << kScaleBits, &packed))
    return std::nullopt;
  return packed | number.scale;
}

sdk::SmallDecimal Unpack(int64_t packed) {
  return {packed >> kScaleBits,
          static_cast<uint8_t>(packed & ((1 << kScaleBits) - 1))};
}

template <Traits::Combiner kCombiner, bool kIsPacked>
bool Fold(int64_t& total, int64_t number) {
  if constexpr (kIsPacked) {
    sdk::SmallDecimal result = Unpack(total);
    const bool fits = kCombiner == Traits::SUM ? result.Add(Unpack(number))
                      : kCombiner == Traits::MIN
                          ? result.KeepLeast(Unpack(number))
                          : result.KeepGreatest(Unpack(number));
    const std::optional<int64_t> packed = Pack(result);
    total = packed.value_or(0);
    return fits && packed;
  } else if constexpr (kCombiner == Traits::SUM) {
    return !__builtin_add_overflow(total, number, &total);
  } else {
    total = kCombiner == Traits::MIN ? std::min(total, number)
                                     : std::max(total, number);
    return true;
  }
}

// `kFold` adds a number to a total, and says whether that fitted.
template <bool (*kFold)(int64_t&, int64_t)>
class NumberCollector final : public TableCollector {
 public:
  NumberCollector(const Options& options, PairSink& out)
      : TableCollector(options, options.memory, out) {}

 private:
  size_t Take(std::span<const Pair> batch) override {
    return table_.Upsert(batch,
                         [&](const Pair& pair, int64_t& state, bool is_new) {
                           int64_t total = state;
                           if (is_new) {
                             state = pair.number;
                           } else if (kFold(total, pair.number)) [[likely]] {
                             state = total;
                           } else {  // Reduce has room for any sum.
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

// Gives the numbers to a collector, and passes the other values straight on.
class MixedCollector final : public Collector {
 public:
  MixedCollector(std::unique_ptr<TableCollector> numbers, PairSink& out)
      : numbers_(std::move(numbers)), out_(out) {}

  absl::Status Add(std::span<const Pair> pairs) override {
    if (numbers_->standing_aside()) return out_.Add(pairs);
    return ForEachBatch(pairs, [&](std::span<const Pair> batch) {
      std::array<Pair, kBatchPairs> numbers;
      std::array<Pair, kBatchPairs> others;
      size_t count = 0;
      for (size_t i = 0; i < batch.size(); ++i) {
        numbers[count] = others[i - count] = batch[i];  // With no branch.
        count += IsNumber(batch[i]) ? 1 : 0;
      }
      MR_RETURN_IF_ERROR(numbers_->Add({numbers.data(), count}));
      return out_.Add({others.data(), batch.size() - count});
    });
  }

  absl::Status Finish() override { return numbers_->Finish(); }

 private:
  const std::unique_ptr<TableCollector> numbers_;
  PairSink& out_;
};

template <bool kIsPacked>
std::unique_ptr<TableCollector> MakeTable(const Collector::Options& options,
                                          PairSink& out) {
  switch (options.program.traits().combiner()) {
    case Traits::SUM:
      return std::make_unique<NumberCollector<Fold<Traits::SUM, kIsPacked>>>(
          options, out);
    case Traits::MIN:
      return std::make_unique<NumberCollector<Fold<Traits::MIN, kIsPacked>>>(
          options, out);
    default:
      return std::make_unique<NumberCollector<Fold<Traits::MAX, kIsPacked>>>(
          options, out);
  }
}

// Folds numbers up to the first other value. From there on it makes lists, or
// stands aside if the input has some already.
class FirstNumbersCollector final : public Collector {
 public:
  FirstNumbersCollector(const Options& options, PairSink& out)
      : options_(options),
        out_(out),
        collector_(MakeTable<false>(options, out)) {}

  absl::Status Add(std::span<const Pair> pairs) override {
    if (folds_ && !AreAllNumbers(pairs)) {
      folds_ = false;
      MR_RETURN_IF_ERROR(collector_->Finish());
      collector_ =
          options_.takes_lists ? nullptr : MakeValueCollector(options_, out_);
    }
    return collector_ != nullptr ? collector_->Add(pairs) : out_.Add(pairs);
  }

  absl::Status Finish() override {
    return collector_ != nullptr ? collector_->Finish() : absl::OkStatus();
  }

 private:
  const Options options_;
  PairSink& out_;
  std::unique_ptr<Collector> collector_;
  bool folds_ = true;
};

// Gives packed decimals their text back.
class Unpacker final : public PairSink {
 public:
  explicit Unpacker(PairSink& out) : batch_(out) {}

  absl::Status Add(std::span<const Pair> pairs) override {
    return ForEachBatch(pairs, [&](std::span<const Pair> batch) {
      for (size_t i = 0; i < batch.size(); ++i) {
        const sdk::SmallDecimal number = Unpack(batch[i].number);
        Pair& pair = batch_.Append() = batch[i];
        pair.number = number.units;
        if (number.scale == 0) continue;
        const std::string text = sdk::Decimal(number).Text();
        pair.value = texts_[i].data();
        pair.value_size = text.copy(texts_[i].data(), text.size());
      }
      return batch_.Flush();
    });
  }

 private:
  PairBatch batch_;
  std::array<std::array<char, 24 + MR_PADDING>, kBatchPairs> texts_ = {};
};

// Folds plain integers while it can, and packed decimals from the first text
// on.
class DecimalCollector final : public Collector {
 public:
  DecimalCollector(const Options& options, PairSink& out)
      : options_(options),
        out_(out),
        unpacker_(out),
        table_(MakeTable<false>(options, out)) {}

  absl::Status Add(std::span<const Pair> pairs) override {
    if (table_->standing_aside()) return out_.Add(pairs);
    if (!packs_) {
      if (AreAllNumbers(pairs)) return table_->Add(pairs);
      MR_RETURN_IF_ERROR(table_->Finish());
      table_ = MakeTable<true>(options_, unpacker_);
      packs_ = true;
    }
    return ForEachBatch(pairs, [&](std::span<const Pair> batch) {
      std::array<Pair, kBatchPairs> packed;
      size_t count = 0;
      for (const Pair& pair : batch) {
        const auto number = IsNumber(pair)
                                ? sdk::SmallDecimal{pair.number, 0}
                                : sdk::SmallDecimal::ParsePlain(ValueOf(pair));
        if (const auto bits = number ? Pack(*number) : std::nullopt) {
          packed[count++] = {.key = pair.key,
                             .number = *bits,
                             .key_size = pair.key_size,
                             .value_size = MR_NUMBER};
        } else {
          unpackable_.Append() = pair;
        }
      }
      MR_RETURN_IF_ERROR(unpackable_.Flush());
      return table_->Add({packed.data(), count});
    });
  }

  absl::Status Finish() override { return table_->Finish(); }

 private:
  const Options options_;
  PairSink& out_;
  Unpacker unpacker_;
  PairBatch unpackable_{out_};
  std::unique_ptr<TableCollector> table_;
  bool packs_ = false;
};

}  // namespace

std::unique_ptr<Collector> MakeNumberCollector(
    const Collector::Options& options, PairSink& out) {
  if (options.program.traits().folds_first_numbers())
    return std::make_unique<FirstNumbersCollector>(options, out);
  if (!options.program.traits().mixed_values())
    return std::make_unique<DecimalCollector>(options, out);
  return std::make_unique<MixedCollector>(MakeTable<false>(options, out), out);
}

}  // namespace millrace
