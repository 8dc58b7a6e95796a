// Sums up the keys that Map emits for a sample of its input.

#ifndef MILLRACE_ENGINE_SORT_SAMPLER_H_
#define MILLRACE_ENGINE_SORT_SAMPLER_H_

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "base/streams.h"
#include "engine/format/key_prefix.h"
#include "proto/task.pb.h"

namespace millrace {

class Sampler : public PairSink {
 public:
  explicit Sampler(PrefixRule prefix) : prefix_(prefix) {}

  absl::Status Add(std::span<const Pair> pairs) override;

  // Adds at most `keys` keys to `out`, spread evenly by weight. The sample was
  // one in `scale` bytes of the input.
  void Summarize(uint32_t keys, double scale, Success& out);

 private:
  struct Held {
    std::string key;
    uint64_t weight;
  };

  const PrefixRule prefix_;
  // A uniform choice among the pairs seen.
  std::vector<Held> reservoir_;
  uint64_t pairs_seen_ = 0;
  std::minstd_rand random_;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_SORT_SAMPLER_H_
