// Reads the journals of release 0.1.0, whose jobs had one step of three phases.

#ifndef MILLRACE_COORDINATOR_STATE_JOURNAL_V1_H_
#define MILLRACE_COORDINATOR_STATE_JOURNAL_V1_H_

#include <string_view>

#include "coordinator/state/journal.h"

namespace millrace {

// `entries` are all that follows the first line. Reads up to the first damage.
JobHistory ParseVersion1(std::string_view entries);

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_STATE_JOURNAL_V1_H_
