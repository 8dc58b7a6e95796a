#include "engine/sort/bounds.h"

#include <algorithm>
#include <functional>

namespace millrace {
namespace {

struct WeightedKey {
  const std::string* key;
  double weight;
};

// A key cannot be divided, so one that outweighs a fair share counts as exactly
// one partition, and the other keys are spread over the rest.
void CapHeavyKeys(std::vector<WeightedKey>& keys, uint32_t partitions) {
  std::vector<double> weights;
  double rest = 0;
  for (const WeightedKey& key : keys) rest += weights.emplace_back(key.weight);
  std::ranges::sort(weights, std::greater());
  for (size_t i = 0; i + 1 < weights.size() && partitions > 1 &&
                     weights[i] > rest / partitions;
       ++i, --partitions) {
    rest -= weights[i];
  }
  for (WeightedKey& key : keys) {
    key.weight = std::min(key.weight, rest / partitions);
  }
}

}  // namespace

std::vector<std::string> ChooseBounds(const std::vector<SampledKey>& sample,
                                      uint32_t partitions) {
  std::vector<WeightedKey> all;
  all.reserve(sample.size());
  for (const SampledKey& sampled : sample) {
    all.push_back({&sampled.key(), 1.0 + sampled.weight()});
  }
  std::ranges::sort(all, [](const WeightedKey& a, const WeightedKey& b) {
    return *a.key < *b.key;
  });
  std::vector<WeightedKey> keys;
  for (const WeightedKey& key : all) {
    if (keys.empty() || *keys.back().key != *key.key)
      keys.push_back({key.key, 0});
    keys.back().weight += key.weight;
  }
  CapHeavyKeys(keys, partitions);

  double unplaced = 0;
  for (const WeightedKey& key : keys) unplaced += key.weight;
  std::vector<std::string> bounds;
  double filled = 0;
  for (const WeightedKey& key : keys) {
    const size_t open = partitions - bounds.size();
    if (open > 1 && filled > 0 && filled + key.weight / 2 > unplaced / open) {
      bounds.push_back(*key.key);
      unplaced -= filled;
      filled = 0;
    }
    filled += key.weight;
  }
  return bounds;
}

}  // namespace millrace
