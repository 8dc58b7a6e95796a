// One run of a mapper, combiner or reducer.

#ifndef MILLRACE_PROGRAM_COMMAND_COMMAND_RUN_H_
#define MILLRACE_PROGRAM_COMMAND_COMMAND_RUN_H_

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "base/child_process.h"
#include "program/command/command_stderr.h"
#include "program/command/shell_command.h"
#include "program/command/shell_watch.h"
#include "program/program.h"

namespace millrace {

// Takes what a command prints. It is cut anywhere, and each part is followed by
// MR_PADDING readable bytes.
class CommandOutput : public ByteSink {
 public:
  // The command is done; its last line may have no newline.
  virtual absl::Status Finish() = 0;
  // Whether the last error was about what the command printed.
  virtual bool rejected() const { return false; }
};

struct Invocation {
  std::string_view role;  // "mapper", "combiner" or "reducer".
  const ShellCommand& command;
  std::string input_name;  // For messages.
  ChildProcess::Variables variables;
};

// Feeds the command what is written to it. Whenever it waits, it also empties
// the command's stdout and stderr, so no pipe can deadlock. The command starts
// at the first Write, and is killed if this goes before Finish.
class CommandRun : public ByteSink {
 public:
  CommandRun(const Commands& commands, Invocation invocation,
             TaskContext& context, CommandOutput& out);

  // A command that has ended well may leave the rest of its input unread.
  absl::Status Write(std::string_view bytes) override;
  absl::Status Finish();

 private:
  using Clock = std::chrono::steady_clock;

  // Waits briefly, and moves what it can through each pipe.
  absl::Status Pump(std::string_view& input);
  absl::StatusOr<size_t> TakeOutput();
  absl::StatusOr<size_t> TakeErrors();
  absl::Status CheckReports();
  absl::Status CheckExit();
  absl::Status CheckForStraggler() const;
  absl::Status Fail(const ShellWatch::Fault& fault);
  absl::Status DrainErrors();
  absl::Status Explain(const absl::Status& output_status) const;
  std::string Describe(std::string_view event) const;

  const Invocation invocation_;
  TaskContext& context_;
  CommandOutput& out_;
  CommandStderr stderr_;
  ShellWatch watch_;
  std::unique_ptr<ChildProcess> child_;
  std::unique_ptr<char[]> buffer_;
  size_t unread_input_ = 0;
  bool output_is_trickling_ = false;
  Clock::time_point last_activity_;
};

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_COMMAND_COMMAND_RUN_H_
