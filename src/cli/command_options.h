// The options of a step whose mapper and reducer are shell commands.

#ifndef MILLRACE_CLI_COMMAND_OPTIONS_H_
#define MILLRACE_CLI_COMMAND_OPTIONS_H_

#include "cli/command_line.h"
#include "proto/commands.pb.h"

namespace millrace {

// Parsing fills `commands`, whose mapper stays empty unless --mapper is given.
// MakeCommandProgram checks that the options make sense together.
void AddCommandOptions(CommandLine& command_line, Commands& commands);

}  // namespace millrace

#endif  // MILLRACE_CLI_COMMAND_OPTIONS_H_
