// Turns a crash into a report.

#ifndef MILLRACE_BASE_FATAL_SIGNAL_H_
#define MILLRACE_BASE_FATAL_SIGNAL_H_

#include <functional>
#include <string>

namespace millrace {

// On SEGV, BUS, FPE, ILL or ABRT, parks the thread that crashed and calls
// `report` with a text such as "SIGSEGV (Segmentation fault)", then exits with
// status 1. `report` runs on a thread of its own, because the crashed one may
// hold the allocator's lock or have no stack left. Call this once, on the
// thread that runs the user's code.
void ReportFatalSignals(std::function<void(const std::string&)> report);

}  // namespace millrace

#endif  // MILLRACE_BASE_FATAL_SIGNAL_H_
