#include "engine/sort/sampler.h"

#include <algorithm>
#include <cmath>

#include "engine/format/pair_codec.h"

namespace millrace {
namespace {

constexpr size_t kReservoirKeys = 16 << 10;
// Any start of a key is a valid bound, though it may balance less well.
constexpr size_t kLongestKey = 1 << 10;
// The summary has to fit in one message.
constexpr size_t kLargestSummary = 1 << 20;

}  // namespace

absl::Status Sampler::Add(std::span<const Pair> pairs) {
  for (const Pair& pair : pairs) {
    size_t index = pairs_seen_++;
    if (index < kReservoirKeys) {
      reservoir_.emplace_back();
    } else if (index = random_() % pairs_seen_; index >= kReservoirKeys) {
      continue;
    }
    reservoir_[index].key =
        prefix_.OrderedOf(KeyOf(pair)).substr(0, kLongestKey);
    reservoir_[index].weight = EncodedSizeBound(pair);
  }
  return absl::OkStatus();
}

void Sampler::Summarize(uint32_t keys, double scale, Success& out) {
  if (reservoir_.empty()) return;
  std::ranges::sort(reservoir_, {}, &Held::key);
  double total = 0;
  size_t longest = 1;
  for (const Held& held : reservoir_) {
    total += held.weight;
    longest = std::max(longest, held.key.size());
  }
  scale *= static_cast<double>(pairs_seen_) / reservoir_.size();
  const double step =
      total / std::clamp<size_t>(keys, 1, kLargestSummary / longest);
  // Each key taken stands for the step of weight that it is in the middle of.
  double weight = step / 2;
  for (const Held& held : reservoir_) {
    weight += held.weight;
    const double steps = std::floor(weight / step);
    if (steps == 0) continue;
    weight -= steps * step;
    SampledKey& sampled = *out.add_sample();
    sampled.set_key(held.key);
    sampled.set_weight(std::ceil(steps * step * scale));
  }
}

}  // namespace millrace
