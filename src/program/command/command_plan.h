// What the options of a job made of commands come to, checked together.

#ifndef MILLRACE_PROGRAM_COMMAND_COMMAND_PLAN_H_
#define MILLRACE_PROGRAM_COMMAND_COMMAND_PLAN_H_

#include <cstdint>
#include <vector>

#include "program/command/command_order.h"
#include "proto/job.pb.h"

namespace millrace {

// A line's pair is its key and the rest of it, separator included, so lines
// pass byte for byte. With an `order`, the key is encoded.
struct CommandPlan {
  enum class Values { kText, kNumbers, kOnes };

  char separator = '\t';
  uint32_t key_fields = 1;
  uint32_t partition_fields = 1;
  std::vector<SortKey> order;
  Values values = Values::kText;
  bool builtin_reducer = false;
  Traits traits;
};

absl::StatusOr<CommandPlan> PlanCommands(const Commands& commands);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_COMMAND_COMMAND_PLAN_H_
