// A job in one process, done in the most obvious way. It is the reference for
// the engine, so it shares no sorting, combining or scheduling with it, and
// gives a plugin's Map one record at a time.

#ifndef MILLRACE_TOOLS_SEQUENTIAL_JOB_H_
#define MILLRACE_TOOLS_SEQUENTIAL_JOB_H_

#include <vector>

#include "absl/status/status.h"
#include "base/streams.h"
#include "program/program.h"
#include "proto/journal.pb.h"

namespace millrace {

// Writes the result to `out`, and logs warnings and counters. There is a
// program for each step of `plan`, whose splits are whole files.
absl::Status RunSequentially(const Plan& plan,
                             const std::vector<Program*>& programs,
                             ByteSink& out);

}  // namespace millrace

#endif  // MILLRACE_TOOLS_SEQUENTIAL_JOB_H_
