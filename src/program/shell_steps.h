// Finds the parts of a shell command that have exit statuses of their own. The
// shell drops most of those, and has no option that reports them all.

#ifndef MILLRACE_PROGRAM_SHELL_STEPS_H_
#define MILLRACE_PROGRAM_SHELL_STEPS_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

// A simple command, or a compound one such as a subshell or a loop.
struct ShellStep {
  // What becomes of its status.
  enum class Use {
    kNone,    // It is dropped, or becomes that of what encloses it.
    kGuard,   // It stands before `&&`.
    kTested,  // By `||`, `if`, `while`, `!` or `$?`: the user handles it.
  };
  static constexpr int kNoStep = -1;

  size_t begin = 0;
  size_t end = 0;
  bool is_compound = false;
  // Those of a simple command, without assignments, redirections and quotes. A
  // word that the shell must expand is empty.
  std::vector<std::string> words;
  size_t name_begin = 0;  // Where the first word is.
  size_t name_end = 0;
  bool calls_function = false;  // One that the command itself defines.
  // It is sure to run, with the folder and the PATH that the shell started
  // with.
  bool runs_first = false;
  // It must stay as it is, because `$!` may stand for its process.
  bool is_background = false;

  Use use = Use::kNone;
  bool is_stage = false;  // Of a pipeline with several.
  int reader = kNoStep;   // The stage after this one.
  int stage = kNoStep;    // The nearest stage that encloses this step.
};

// Each step comes before those that it encloses. `command` should be valid for
// a POSIX shell; if it is not, the steps are meaningless. Backquotes and
// here-documents are not looked into.
std::vector<ShellStep> FindShellSteps(std::string_view command);

// `text` as one word of a shell command.
std::string ShellQuoted(std::string_view text);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_SHELL_STEPS_H_
