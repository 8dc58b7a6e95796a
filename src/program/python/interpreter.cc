#include "program/python/interpreter.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <utility>

#include "base/environment.h"
#include "base/status.h"

namespace millrace {
namespace {

// The package takes the place of the folder that -c puts first on the path, so
// that no file of the user's hides a standard module yet.
constexpr char kStartCommand[] =
    R"(exec "$MILLRACE_PYTHON" -c 'import sys; sys.path[:] = [*filter(None, )"
    R"(sys.path), sys.argv[1]]; import millrace._interpreter as it; it.main()')"
    R"( "$MILLRACE_PACKAGE")";

constexpr std::chrono::milliseconds kLookInterval(20);

File MemoryFile() {
  return {memfd_create("millrace-python", MFD_CLOEXEC), "shared memory"};
}

}  // namespace

Interpreter::Interpreter()
    : input_file_(MemoryFile()),
      output_file_(MemoryFile()),
      position_file_(MemoryFile()),
      input_(input_file_.fd()),
      output_(output_file_.fd()),
      position_memory_(position_file_.fd()) {}

absl::StatusOr<std::unique_ptr<Interpreter>> Interpreter::Start(
    const StepSpec& spec) {
  std::unique_ptr<Interpreter> interpreter(new Interpreter);
  MR_RETURN_IF_ERROR(interpreter->Launch(spec));
  return interpreter;
}

absl::Status Interpreter::Launch(const StepSpec& spec) {
  for (const File* file : {&input_file_, &output_file_, &position_file_}) {
    if (!file->is_open()) return ErrnoError("create", file->name());
  }
  position_ = new (position_memory_.Extend(sizeof *position_))
      wire::Position{wire::Position::kNoRecord, 0};
  const PythonStep& step = spec.program().python();
  // A caller that runs the tasks itself names a command that leads to it. All
  // interpreters must agree on hash(), which may go into a key.
  MR_ASSIGN_OR_RETURN(
      process_, ChildProcess::Start(
                    Environment("MILLRACE_PYTHON_RELAY", kStartCommand),
                    spec.working_dir(),
                    {{"MILLRACE_PYTHON", step.interpreter()},
                     {"MILLRACE_PACKAGE", step.package_folder()},
                     {"PYTHONHASHSEED", Environment("PYTHONHASHSEED", "0")}}));
  const wire::Greeting greeting = {getpid(), input_file_.fd(),
                                   output_file_.fd(), position_file_.fd()};
  return Send(&greeting, sizeof greeting);
}

// The pipe holds a few signals at most, so it always has room.
absl::Status Interpreter::Send(const void* bytes, size_t size) {
  return process_->WriteInput({static_cast<const char*>(bytes), size}).status();
}

absl::StatusOr<Interpreter::Answer> Interpreter::Ask(wire::Signal::Kind kind,
                                                     Progress& progress) {
  if (kind == wire::Signal::kTask) {
    stderr_tail_.clear();
    position_->record = wire::Position::kNoRecord;
  }
  wire::Signal signal = {kind, input_.size()};
  MR_RETURN_IF_ERROR(Send(&signal, sizeof signal));
  for (uint64_t pulse = position_->pulse;;) {
    MR_ASSIGN_OR_RETURN(
        const ChildProcess::Ready ready,
        process_->Await({.output = true, .errors = true, .reports = true},
                        kLookInterval));
    if (ready.output || ready.errors) MR_RETURN_IF_ERROR(PassOnPrints());
    MR_ASSIGN_OR_RETURN(const size_t size,
                        process_->ReadReports(
                            {reinterpret_cast<char*>(&signal), sizeof signal}));
    const uint64_t now = position_->pulse;
    if (size > 0 || std::exchange(pulse, now) != now || progress.cancelled()) {
      MR_RETURN_IF_ERROR(progress.Tick());
    }
    if (size == sizeof signal) break;
    if (size > 0) return absl::AbortedError("Python sent a broken signal");
    if (process_->exit()) {
      MR_RETURN_IF_ERROR(PassOnPrints());
      return Died();
    }
  }
  // What it printed last may have come just after the look above.
  if (signal.kind >= wire::Signal::kFault) MR_RETURN_IF_ERROR(PassOnPrints());
  return Answer{signal.kind, output_.Receive(signal.size)};
}

absl::Status Interpreter::DropTask() {
  const wire::Signal signal = {wire::Signal::kStop, 0};
  return Send(&signal, sizeof signal);
}

bool Interpreter::IsAlive() {
  return process_->Await({}, {}).ok() && !process_->exit();
}

// It takes at most what the pipes can hold, so that endless printing does not
// keep the caller from its other work.
absl::Status Interpreter::PassOnPrints() {
  constexpr size_t kLongestTail = 4 << 10;
  constexpr int kMostReads = 8;
  std::array<char, 64 << 10> buffer;
  for (int reads = 0; reads < kMostReads; ++reads) {
    MR_ASSIGN_OR_RETURN(const size_t printed, process_->ReadOutput(buffer));
    std::fwrite(buffer.data(), 1, printed, stdout);
    std::fflush(stdout);
    MR_ASSIGN_OR_RETURN(const size_t errors, process_->ReadErrors(buffer));
    std::fwrite(buffer.data(), 1, errors, stderr);
    stderr_tail_.append(buffer.data(), errors);
    stderr_tail_.erase(
        0, std::max(stderr_tail_.size(), kLongestTail) - kLongestTail);
    if (printed + errors == 0) break;
  }
  return absl::OkStatus();
}

absl::Status Interpreter::Died() const {
  const ChildProcess::Exit exit =
      process_->exit().value_or(ChildProcess::Exit{});
  const char* const name = exit.signal != 0 ? sigabbrev_np(exit.signal) : "";
  return absl::AbortedError(fmt::format(
      "the Python interpreter {}{}{}",
      exit.signal == 0
          ? fmt::format("exited with status {}", exit.status)
          : fmt::format("was killed by SIG{}", name != nullptr ? name : "RT"),
      stderr_tail_.empty() ? "" : ". The end of its stderr:\n", stderr_tail_));
}

}  // namespace millrace
