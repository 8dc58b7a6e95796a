// Plans for tests that have no files.

#ifndef MILLRACE_TESTS_COORDINATOR_SCHEDULE_PLANS_H_
#define MILLRACE_TESTS_COORDINATOR_SCHEDULE_PLANS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "proto/journal.pb.h"

namespace millrace {

// Map task i reads the file "in-i", of `sizes[i]` bytes.
inline Plan PlanOf(const std::vector<uint64_t>& sizes, uint32_t reducers,
                   uint32_t samples = 0) {
  Plan plan;
  for (const uint64_t size : sizes) {
    const std::string name = "in-" + std::to_string(plan.splits_size());
    Piece& piece = *plan.add_splits()->add_pieces();
    piece.set_name(name);
    piece.set_length(size);
  }
  plan.set_reducers(reducers);
  for (uint32_t i = 0; i < samples; ++i) plan.add_sampled_splits(i);
  return plan;
}

inline AttemptId AttemptOf(uint64_t epoch, uint64_t serial) {
  AttemptId attempt;
  attempt.set_epoch(epoch);
  attempt.set_serial(serial);
  return attempt;
}

}  // namespace millrace

#endif  // MILLRACE_TESTS_COORDINATOR_SCHEDULE_PLANS_H_
