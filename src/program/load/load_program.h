// The one place where a ProgramSpec becomes code that can run.

#ifndef MILLRACE_PROGRAM_LOAD_LOAD_PROGRAM_H_
#define MILLRACE_PROGRAM_LOAD_LOAD_PROGRAM_H_

#include <vector>

#include "absl/status/statusor.h"
#include "program/program.h"
#include "proto/job.pb.h"

namespace millrace {

// All the steps of the spec's commands or plugin, whatever its `part`, in all
// its forms. Refuses a plugin that no longer has the spec's hash.
absl::StatusOr<Programs> LoadProgram(const ProgramSpec& spec);

// What is to be known of them.
std::vector<ProgramIdentity> IdentitiesOf(const Programs& programs);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_LOAD_LOAD_PROGRAM_H_
