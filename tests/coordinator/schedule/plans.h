// Plans for tests that have no files.

#ifndef MILLRACE_TESTS_COORDINATOR_SCHEDULE_PLANS_H_
#define MILLRACE_TESTS_COORDINATOR_SCHEDULE_PLANS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "proto/journal.pb.h"

namespace millrace {

// A step that reads the one before it. With no `reducers` it only maps.
inline StepPlan& AddStep(Plan& plan, uint32_t reducers,
                         bool total_order = false) {
  StepPlan& step = *plan.add_steps();
  if (plan.steps_size() > 1) step.add_reads(plan.steps_size() - 2);
  step.set_number(std::to_string(plan.steps_size()));
  step.set_reducers(reducers);
  step.mutable_program()->set_name("p");
  step.mutable_program()->mutable_traits()->set_has_reduce(reducers > 0);
  step.mutable_program()->mutable_traits()->set_total_order(total_order);
  return step;
}

// A job of one step, whose map task i reads the file "in-i" of `sizes[i]`
// bytes.
inline Plan PlanOf(const std::vector<uint64_t>& sizes, uint32_t reducers,
                   bool total_order = false) {
  Plan plan;
  StepPlan& step = AddStep(plan, reducers, total_order);
  for (const uint64_t size : sizes) {
    const std::string name = "in-" + std::to_string(step.splits_size());
    Piece& piece = *step.add_splits()->add_pieces();
    piece.set_name(name);
    piece.set_length(size);
  }
  return plan;
}

inline void AddLoop(Plan& plan, uint32_t first, uint32_t last,
                    const std::string& counter, uint32_t max_rounds) {
  for (uint32_t step = first; step <= last; ++step) {
    Loop& loop = *plan.mutable_steps(step)->mutable_loop();
    loop.set_first_step(first);
    loop.set_last_step(last);
    loop.set_counter(counter);
    loop.set_max_rounds(max_rounds);
  }
}

inline AttemptId AttemptOf(uint64_t epoch, uint64_t serial) {
  AttemptId attempt;
  attempt.set_epoch(epoch);
  attempt.set_serial(serial);
  return attempt;
}

}  // namespace millrace

#endif  // MILLRACE_TESTS_COORDINATOR_SCHEDULE_PLANS_H_
