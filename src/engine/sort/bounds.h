// Picks the partition bounds of a total-order job from its sampled keys.

#ifndef MILLRACE_ENGINE_SORT_BOUNDS_H_
#define MILLRACE_ENGINE_SORT_BOUNDS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "proto/task.pb.h"

namespace millrace {

// Fewer than `partitions` rising keys, for Sink.Partitions. Bound i is the
// least key of partition i + 1.
std::vector<std::string> ChooseBounds(const std::vector<SampledKey>& sample,
                                      uint32_t partitions);

}  // namespace millrace

#endif  // MILLRACE_ENGINE_SORT_BOUNDS_H_
