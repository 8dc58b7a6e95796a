// The options of a job whose mapper and reducer are shell commands.

#ifndef MILLRACE_CLI_COMMAND_OPTIONS_H_
#define MILLRACE_CLI_COMMAND_OPTIONS_H_

#include "proto/commands.pb.h"

namespace CLI {
class App;
}

namespace millrace {

// Parsing fills `commands`, whose mapper stays empty unless --mapper is given.
// MakeCommandProgram checks that the options make sense together.
void AddCommandOptions(CLI::App& app, Commands& commands);

}  // namespace millrace

#endif  // MILLRACE_CLI_COMMAND_OPTIONS_H_
