#include "engine/collect/collector.h"

#include <utility>

#include "engine/collect/table_collector.h"
#include "engine/collect/value_collector.h"
#include "program/builtin_reducer.h"

namespace millrace {
namespace {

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

std::unique_ptr<TableCollector> MakeNumberCollector(
    const Collector::Options& options, PairSink& out) {
  switch (options.combiner) {
    case Traits::SUM:
      return std::make_unique<NumberCollector<Traits::SUM>>(options, out);
    case Traits::MIN:
      return std::make_unique<NumberCollector<Traits::MIN>>(options, out);
    default:
      return std::make_unique<NumberCollector<Traits::MAX>>(options, out);
  }
}

}  // namespace

std::unique_ptr<Collector> Collector::Create(Options options, PairSink& out) {
  if (!IsBuiltIn(options.combiner))
    return MakeValueCollector(std::move(options), out);
  std::unique_ptr<TableCollector> numbers = MakeNumberCollector(options, out);
  if (!options.mixed_values) return numbers;
  return std::make_unique<MixedCollector>(std::move(numbers), out);
}

}  // namespace millrace
