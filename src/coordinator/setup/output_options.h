// The options that say what form a result takes, and where it goes.

#ifndef MILLRACE_COORDINATOR_SETUP_OUTPUT_OPTIONS_H_
#define MILLRACE_COORDINATOR_SETUP_OUTPUT_OPTIONS_H_

#include <string>

#include "absl/status/status.h"
#include "cli/command_line.h"
#include "coordinator/setup/job_options.h"

namespace millrace {

void AddDeliveryOptions(CommandLine& command_line, Delivery& delivery);

// Refuses options that contradict each other, and fills in what follows from
// them. For standard output, the caller must still make a PrintedOutput.
absl::Status SettleOutput(bool names_folder, bool can_print,
                          JobOptions& options);

inline bool IsPrinted(const JobOptions& options) {
  return options.for_all_steps.delivery().kind() == Delivery::STANDARD_OUTPUT;
}

// The folder or the file, for messages.
std::string ShownOutput(const JobOptions& options);

// Once the job has ended: removes the folder that stood in for an output
// folder, unless that holds work to resume.
void RemoveStandIn(const JobOptions& options);

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SETUP_OUTPUT_OPTIONS_H_
