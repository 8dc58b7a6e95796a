// Finds the parts of a shell command that have exit statuses of their own. The
// shell drops most of those, and has no option that reports them all.

#ifndef MILLRACE_PROGRAM_COMMAND_SHELL_STEPS_H_
#define MILLRACE_PROGRAM_COMMAND_SHELL_STEPS_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

inline constexpr int kNoStep = -1;

struct ShellStep {
  enum class Kind {
    kSimple,
    kCompound,  // Such as a subshell or a loop.
    kFunction,  // A definition, whose child is the body.
    kStage,     // Of a pipeline with several. Its child is the next step.
    kNothing,   // The place of a stage, in a pipeline of one command.
  };
  // What the shell does with its status, besides passing it on.
  enum class Use {
    kNone,
    kGuard,   // It stands before `&&`.
    kTested,  // By `||`, `if`, `while`, `!` or `$?`: the user handles it.
  };

  Kind kind = Kind::kNothing;
  size_t begin = 0;
  size_t end = 0;
  int parent = kNoStep;  // It encloses this one, and is not kNothing.
  // Its status may become its parent's, or without one the whole command's.
  bool is_last = false;
  Use use = Use::kNone;
  // It must stay as it is, because `$!` may stand for its process.
  bool is_background = false;
  bool needs_bash = false;  // It is [[ ... ]] or (( ... )).

  int reader = kNoStep;  // Of a stage: the one after it.

  // Of a simple command: its words, without assignments, redirections and
  // quotes. A word that the shell must expand is empty.
  std::vector<std::string> words;
  size_t name_begin = 0;  // Where the first word is.
  size_t name_end = 0;
  bool exits_unseen = false;  // It is an `exit` whose status no step passes on.
  int function = kNoStep;     // The definition that it calls, if there is one.
  // It is sure to run, with the folder and the PATH that the shell started
  // with.
  bool runs_first = false;
};

// Each step comes before those that it encloses. `command` should be valid for
// a POSIX shell; if it is not, the steps are meaningless. Backquotes with
// escapes in them are not looked into.
std::vector<ShellStep> FindShellSteps(std::string_view command);

// `text` as one word of a shell command.
std::string ShellQuoted(std::string_view text);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_COMMAND_SHELL_STEPS_H_
