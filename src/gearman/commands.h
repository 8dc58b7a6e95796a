// The subcommands of mrgearman.

#ifndef MILLRACE_GEARMAN_COMMANDS_H_
#define MILLRACE_GEARMAN_COMMANDS_H_

#include <functional>

#include "base/supervisor.h"
#include "cli/command_line.h"

namespace millrace::gearman {

struct Command {
  CommandLine options;
  std::function<absl::Status()> run;  // After parsing, if it was chosen.
};

Command AddServeCommand(CommandLine& program);
// `arguments` start the children, in which `child` is not null.
Command AddWorkCommand(CommandLine& program, std::vector<std::string> arguments,
                       SupervisedChild* child);
Command AddSubmitCommand(CommandLine& program);

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_COMMANDS_H_
