#include "engine/task/partitioner.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/log.h"
#include "engine/format/pair_batch.h"
#include "engine/format/pair_codec.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace millrace {

Partitioner::Partitioner(Program& program, const Sink::Partitions& sink,
                         BlockWriter& out)
    : program_(program),
      sink_(sink),
      out_(out),
      prefix_(program.traits().key_prefix()) {
  if (!sink.bounds().empty()) {
    const std::string& first = *sink.bounds().begin();
    shared_start_.assign(
        first.begin(),
        std::ranges::mismatch(first, *sink.bounds().rbegin()).in1);
  }
  for (const std::string& bound : sink.bounds()) {
    std::string rest = bound.substr(shared_start_.size());
    rest.resize(sizeof(uint64_t));
    bound_prefixes_.push_back(OrderedPrefix(rest.data(), rest.size()));
  }
  bound_prefixes_.resize(std::bit_ceil(bound_prefixes_.size() + 1), UINT64_MAX);
}

absl::Status Partitioner::Add(std::span<const Pair> pairs) {
  return ForEachBatch(pairs, [&](std::span<const Pair> batch) {
    uint32_t partitions[kBatchPairs];
    MR_RETURN_IF_ERROR(Assign(batch, partitions));
    return out_.Add(batch, partitions);
  });
}

absl::Status Partitioner::Assign(std::span<const Pair> pairs,
                                 uint32_t* partitions) {
  const uint64_t count = sink_.count();
  const PrefixRule prefix = prefix_;
  if (program_.traits().total_order()) {
    for (const Pair& pair : pairs) {
      *partitions++ = ByBounds(prefix.OrderedOf(KeyOf(pair)));
    }
    return absl::OkStatus();
  }
  if (!program_.traits().own_partitioner()) {
    for (const Pair& pair : pairs) {
      const std::string_view key = prefix.Of(KeyOf(pair));
      *partitions++ = (XXH3_64bits(key.data(), key.size()) >> 32) * count >> 32;
    }
    return absl::OkStatus();
  }
  // Lists are the engine's own, so the program sees the first value of each.
  Pair plain[kBatchPairs];
  for (size_t i = 0; i < pairs.size(); ++i) {
    plain[i] = pairs[i];
    uint64_t repeats = 0;
    if (IsList(pairs[i]))
      DecodeValue(DecodeRepeats(pairs[i].value, repeats), plain[i]);
  }
  MR_RETURN_IF_ERROR(
      program_.Partition({plain, pairs.size()}, count, partitions));
  for (size_t i = 0; i < pairs.size(); ++i) {
    if (partitions[i] < count) continue;
    return absl::AbortedError(
        fmt::format("Partition gave {} for the key {}, with {} partitions",
                    partitions[i], Quoted(KeyOf(pairs[i])), count));
  }
  return absl::OkStatus();
}

inline uint32_t Partitioner::ByBounds(std::string_view key) const {
  const auto& bounds = sink_.bounds();
  const size_t shared = shared_start_.size();
  if (shared > 0) {
    const int order = key.substr(0, shared).compare(shared_start_);
    if (order != 0) return order < 0 ? 0 : bounds.size();
  }
  const uint64_t prefix =
      OrderedPrefix(key.data() + shared, key.size() - shared);
  size_t below = 0;
  for (size_t step = bound_prefixes_.size() / 2; step > 0; step /= 2) {
    below += step & -size_t{bound_prefixes_[below + step - 1] < prefix};
  }
  if (bound_prefixes_[below] != prefix) return below;
  return std::upper_bound(bounds.begin() + below, bounds.end(), key) -
         bounds.begin();
}

}  // namespace millrace
