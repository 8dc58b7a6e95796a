// What is particular to planning a job from the Python package.

#ifndef MILLRACE_COORDINATOR_SETUP_PYTHON_STEPS_H_
#define MILLRACE_COORDINATOR_SETUP_PYTHON_STEPS_H_

#include <string>

#include "absl/status/status.h"
#include "proto/journal.pb.h"
#include "store/places.h"

namespace millrace {

// From protobuf's text format.
absl::Status ParsePythonStep(const std::string& text, PythonStep& step);

// Settles what the last step of `job` had to leave until its files were listed:
// whether it reads rows, and in which format it writes them.
absl::Status SettlePythonStep(const Places& places, JobRequest& job);

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SETUP_PYTHON_STEPS_H_
