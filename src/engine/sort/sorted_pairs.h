// Pairs in key order, a batch at a time.

#ifndef MILLRACE_ENGINE_SORT_SORTED_PAIRS_H_
#define MILLRACE_ENGINE_SORT_SORTED_PAIRS_H_

#include <span>

#include "base/streams.h"

namespace millrace {

class SortedPairs {
 public:
  virtual ~SortedPairs() = default;
  // Empty at the end. The batch is padded as for PairSink, and valid until the
  // next call.
  virtual absl::StatusOr<std::span<const Pair>> Next() = 0;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_SORT_SORTED_PAIRS_H_
