// Chooses the format in which each step writes rows.

#ifndef MILLRACE_COORDINATOR_SETUP_ROW_FORMATS_H_
#define MILLRACE_COORDINATOR_SETUP_ROW_FORMATS_H_

#include <optional>

#include "absl/status/statusor.h"
#include "coordinator/setup/plan.h"
#include "proto/journal.pb.h"

namespace millrace {

// What --format or the name of --output-file asks for, or else TABLE.
InputFormat::Records AskedFormat(const Delivery& delivery);

// For step `index` of the request. `plan` holds the steps before it. Empty if
// its program neither takes nor gives rows.
absl::StatusOr<std::optional<RowFormat>> ChooseRowFormat(
    const JobRequest& request, const StepPrograms& programs, int index,
    const Plan& plan);

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SETUP_ROW_FORMATS_H_
