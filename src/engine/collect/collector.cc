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
      return MakeValueCollector(std::move(options), out);
  }
}

}  // namespace millrace
