// Tells whether any part of a running shell command has failed.
//
// The command is rewritten so that its steps report their statuses on a pipe:
// each stage of a pipeline when it ends, and any other step if it fails. What
// the command prints, and the statuses that the shell itself sees, stay the
// same. `pipefail` would change the latter, and Debian 12's sh lacks it.

#ifndef MILLRACE_PROGRAM_COMMAND_SHELL_WATCH_H_
#define MILLRACE_PROGRAM_COMMAND_SHELL_WATCH_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "program/command/shell_steps.h"

namespace millrace {

class ShellWatch {
 public:
  struct Fault {
    const ShellStep* step;  // Null if only the whole command's status tells.
    int status;
  };

  // `text`, rewritten. A step's first word is replaced by its entry in `paths`,
  // unless that is empty.
  static std::string Script(std::string_view text,
                            std::span<const ShellStep> steps,
                            std::span<const std::string> paths);

  // For one run. The statuses in `allowed` are no failures, as 0 is none.
  ShellWatch(std::span<const ShellStep> steps,
             std::span<const uint32_t> allowed);

  // Takes bytes from the pipe, and returns the first failure among them.
  std::optional<Fault> AddReports(std::string_view bytes);
  // Takes the shell's own status, after the reports that came before its exit.
  std::optional<Fault> AddExit(int status) const;

 private:
  // How bad a status is.
  enum class Verdict {
    kFailure,
    kNo,       // A failure only if the command or a stage ends with it.
    kLeftOut,  // A filter's "no", with which a stage may end.
    kInnocent,
  };

  struct Progress {
    uint64_t ends = 0;  // Of a stage. A loop may run it many times.
    // What one of its last steps has reported since it last did. If it then
    // reports the same status, it is only passing that on.
    int inner_status = 0;
    Verdict inner_verdict = Verdict::kFailure;
  };

  bool IsFault(int index, int status);
  Verdict Judge(int index, int status) const;
  bool IsAllowed(int status) const;
  bool FeedsAStage(int index) const;
  bool HasLostItsReader(int index) const;
  Progress& ProgressOf(int index) {
    return index == kNoStep ? whole_ : progress_[index];
  }

  const std::span<const ShellStep> steps_;
  const std::span<const uint32_t> allowed_;
  std::vector<Progress> progress_;
  Progress whole_;
  std::string partial_line_;
};

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_COMMAND_SHELL_WATCH_H_
