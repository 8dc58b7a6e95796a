// Shell commands on pipes as a Program.

#ifndef MILLRACE_PROGRAM_COMMAND_COMMAND_PROGRAM_H_
#define MILLRACE_PROGRAM_COMMAND_COMMAND_PROGRAM_H_

#include <memory>

#include "program/program.h"

namespace millrace {

// Starts nothing until a task runs, so it also serves to learn the traits.
absl::StatusOr<std::unique_ptr<Program>> MakeCommandProgram(
    const Commands& commands);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_COMMAND_COMMAND_PROGRAM_H_
