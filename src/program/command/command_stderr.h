// What a command writes to stderr: counters, status lines and anything else.

#ifndef MILLRACE_PROGRAM_COMMAND_COMMAND_STDERR_H_
#define MILLRACE_PROGRAM_COMMAND_COMMAND_STDERR_H_

#include <string>
#include <string_view>

#include "program/program.h"

namespace millrace {

// Applies `reporter:` lines to the task, and keeps the end of the others in its
// `stderr_tail`. Memory is bounded, whatever the command writes.
class CommandStderr {
 public:
  explicit CommandStderr(TaskContext& context) : context_(context) {}

  void Add(std::string_view bytes);
  // Takes a last line that has no newline.
  void Finish();

  // The last line that was neither blank nor a report.
  const std::string& last_line() const { return last_line_; }

 private:
  void EndLine();
  bool Count(std::string_view report);
  void Warn(std::string_view problem);

  TaskContext& context_;
  std::string line_;
  std::string last_line_;
  bool warned_ = false;
};

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_COMMAND_COMMAND_STDERR_H_
