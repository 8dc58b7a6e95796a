// Turns a crash into a report.

#ifndef MILLRACE_BASE_FATAL_SIGNAL_H_
#define MILLRACE_BASE_FATAL_SIGNAL_H_

#include <functional>
#include <string>

#include "base/status.h"

namespace millrace {

// On SEGV, BUS, FPE, ILL or ABRT, parks the thread that crashed and calls
// `report` with a text such as "SIGSEGV (Segmentation fault)", then exits with
// status 1. `report` runs on a thread of its own, because the crashed one may
// hold the allocator's lock or have no stack left. Call this once, on the
// thread that runs the user's code.
void ReportFatalSignals(std::function<void(const std::string&)> report);

// Runs `body`, and returns kAborted if it crashes or if an exception ends it.
// The process is then fit only to report that and exit.
absl::Status SurviveCrash(const std::function<void()>& body);

}  // namespace millrace

#endif  // MILLRACE_BASE_FATAL_SIGNAL_H_
