// A user's command, checked and made ready for the shell.

#ifndef MILLRACE_PROGRAM_COMMAND_SHELL_COMMAND_H_
#define MILLRACE_PROGRAM_COMMAND_SHELL_COMMAND_H_

#include <string>
#include <vector>

#include "base/child_process.h"
#include "program/command/shell_steps.h"
#include "proto/job.pb.h"

namespace millrace {

struct ShellCommand {
  // Refuses what is sure to fail: bad syntax, a missing program, a script that
  // cannot start. A name that is not on the PATH is looked for among the job's
  // side files, and then in its folder.
  static absl::StatusOr<ShellCommand> Prepare(
      const std::string& text, const StepSpec& spec,
      const ChildProcess::Variables& variables);

  std::string text;  // As the user gave it.
  std::vector<ShellStep> steps;
  // What to run: the same, but its steps report their statuses to a ShellWatch.
  std::string script;
};

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_COMMAND_SHELL_COMMAND_H_
