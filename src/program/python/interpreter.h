// The user's Python interpreter, as a child of a worker.

#ifndef MILLRACE_PROGRAM_PYTHON_INTERPRETER_H_
#define MILLRACE_PROGRAM_PYTHON_INTERPRETER_H_

#include <memory>
#include <string>
#include <string_view>

#include "base/child_process.h"
#include "base/file.h"
#include "program/program.h"
#include "program/python/wire.h"

namespace millrace {

// What it prints goes to this process's stdout and stderr.
class Interpreter {
 public:
  struct Answer {
    wire::Signal::Kind kind;
    std::string_view cells;  // Valid until the next call.
  };

  static absl::StatusOr<std::unique_ptr<Interpreter>> Start(
      const StepSpec& spec);

  // For the cells of the next signal.
  wire::Buffer& input() { return input_; }

  // Sends a signal and waits for the answer, ticking `progress` while the
  // interpreter makes some. Its death is kAborted. After any error, it is of no
  // more use.
  absl::StatusOr<Answer> Ask(wire::Signal::Kind kind, Progress& progress);
  // For an interpreter that waits for a signal within a task.
  absl::Status DropTask();

  // For one between tasks.
  bool IsAlive();

  // Which record of the last input it is on, or died on; see wire::Position.
  uint64_t record() const { return position_->record; }

 private:
  Interpreter();

  absl::Status Launch(const StepSpec& spec);
  absl::Status Send(const void* bytes, size_t size);
  absl::Status PassOnPrints();
  absl::Status Died() const;

  const File input_file_;
  const File output_file_;
  const File position_file_;
  wire::Buffer input_;
  wire::Buffer output_;
  wire::Buffer position_memory_;
  wire::Position* position_ = nullptr;
  std::unique_ptr<ChildProcess> process_;
  std::string stderr_tail_;
};

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_PYTHON_INTERPRETER_H_
