// Reads and checks a plugin's description of itself.

#ifndef MILLRACE_PROGRAM_PLUGIN_PLUGIN_STEPS_H_
#define MILLRACE_PROGRAM_PLUGIN_PLUGIN_STEPS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "millrace/abi.h"
#include "proto/job.pb.h"

namespace millrace {

struct PluginStep {
  MrPlugin functions;  // With zeros for the members that its version lacks.
  Traits traits;
};

// Those of one form after another. Refuses a later version of the ABI, and
// steps that do not fit together.
absl::StatusOr<std::vector<PluginStep>> ReadSteps(const MrPlugin& first);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_PLUGIN_PLUGIN_STEPS_H_
