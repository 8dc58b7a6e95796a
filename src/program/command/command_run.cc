#include "program/command/command_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <utility>

#include "base/log.h"

namespace millrace {
namespace {

using std::chrono_literals::operator""s;
using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""us;

constexpr size_t kBufferBytes = 256 << 10;
constexpr auto kCancellationCheck = 50ms;
// Commands print a few KB at a time. Waking up for each of those costs more
// than the lines do, so after a small read the pipe is left to fill.
constexpr size_t kTrickleBytes = 64 << 10;
constexpr auto kFillTime = 250us;
// How long a background process may hold stdout in silence.
constexpr auto kStragglerTime = 5s;

}  // namespace

CommandRun::CommandRun(const Commands& commands, Invocation invocation,
                       TaskContext& context, CommandOutput& out)
    : invocation_(std::move(invocation)),
      context_(context),
      out_(out),
      stderr_(context),
      watch_(invocation_.command.steps,
             {commands.allowed_exits().data(),
              static_cast<size_t>(commands.allowed_exits_size())}) {}

absl::Status CommandRun::Write(std::string_view bytes) {
  if (child_ == nullptr) {
    MR_ASSIGN_OR_RETURN(child_, ChildProcess::Start(invocation_.command.script,
                                                    context_.spec.working_dir(),
                                                    invocation_.variables));
    buffer_ = std::make_unique_for_overwrite<char[]>(kBufferBytes + MR_PADDING);
  }
  while (!bytes.empty() && !(child_->exit() && child_->output_ended())) {
    MR_RETURN_IF_ERROR(Pump(bytes));
  }
  return absl::OkStatus();
}

absl::Status CommandRun::Finish() {
  if (child_ == nullptr) return absl::OkStatus();
  child_->CloseInput();
  while (!(child_->exit() && child_->output_ended())) {
    std::string_view no_input;
    MR_RETURN_IF_ERROR(Pump(no_input));
  }
  MR_RETURN_IF_ERROR(DrainErrors());
  // A script has its own say in its status, so this may be all that shows of
  // trouble inside it.
  if (!stderr_.last_line().empty() && context_.warnings.empty()) {
    context_.warnings.insert(fmt::format(
        "the {} wrote to stderr: {}", invocation_.role, stderr_.last_line()));
  }
  return Explain(out_.Finish());
}

absl::Status CommandRun::Pump(std::string_view& input) {
  const bool was_running = !child_->exit();
  const bool let_fill =
      std::exchange(output_is_trickling_, false) && was_running;
  MR_ASSIGN_OR_RETURN(const ChildProcess::Ready ready,
                      child_->Await({.input = !input.empty() && !let_fill,
                                     .output = !let_fill,
                                     .errors = true,
                                     .reports = true},
                                    let_fill ? kFillTime : kCancellationCheck));
  size_t moved = 0;
  if (ready.input || (let_fill && !input.empty())) {
    MR_ASSIGN_OR_RETURN(moved, child_->WriteInput(input));
    input.remove_prefix(moved);
  }
  if (ready.output || let_fill) {
    MR_ASSIGN_OR_RETURN(const size_t count, TakeOutput());
    moved += count;
  }
  if (ready.errors) {
    MR_ASSIGN_OR_RETURN(const size_t count, TakeErrors());
    moved += count;
  }
  if (ready.reports || child_->exit()) MR_RETURN_IF_ERROR(CheckReports());
  // A slow command may read for a long time from what the pipe holds.
  const size_t unread = child_->UnreadInput();
  const bool has_read = std::exchange(unread_input_, unread) != unread;
  if (moved > 0 || has_read) MR_RETURN_IF_ERROR(context_.progress.Tick());
  if (context_.progress.cancelled()) return context_.progress.Tick();

  if (!child_->exit()) return absl::OkStatus();
  if (was_running || moved > 0 || has_read) last_activity_ = Clock::now();
  if (was_running) MR_RETURN_IF_ERROR(CheckExit());
  return CheckForStraggler();
}

absl::StatusOr<size_t> CommandRun::TakeOutput() {
  MR_ASSIGN_OR_RETURN(const size_t count,
                      child_->ReadOutput({buffer_.get(), kBufferBytes}));
  if (count == 0) return 0;
  output_is_trickling_ = count < kTrickleBytes;
  MR_RETURN_IF_ERROR(Explain(out_.Write({buffer_.get(), count})));
  return count;
}

absl::StatusOr<size_t> CommandRun::TakeErrors() {
  MR_ASSIGN_OR_RETURN(const size_t count,
                      child_->ReadErrors({buffer_.get(), kBufferBytes}));
  stderr_.Add({buffer_.get(), count});
  return count;
}

// One read empties the pipe. What a background process adds later is dropped.
absl::Status CommandRun::DrainErrors() {
  MR_RETURN_IF_ERROR(TakeErrors().status());
  stderr_.Finish();
  return absl::OkStatus();
}

// One read empties the pipe.
absl::Status CommandRun::CheckReports() {
  MR_ASSIGN_OR_RETURN(const size_t count,
                      child_->ReadReports({buffer_.get(), kBufferBytes}));
  const auto fault = watch_.AddReports({buffer_.get(), count});
  return fault ? Fail(*fault) : absl::OkStatus();
}

absl::Status CommandRun::Fail(const ShellWatch::Fault& fault) {
  MR_RETURN_IF_ERROR(DrainErrors());
  std::string event = fmt::format("exited with status {}", fault.status);
  // That is how the shell tells of a death.
  if (const int signal = fault.status - 128; signal > 0 && signal < SIGRTMIN) {
    event += fmt::format(" (signal {}, {})", signal, strsignal(signal));
  }
  const std::string_view text = invocation_.command.text;
  const std::string_view part =
      fault.step == nullptr
          ? text
          : text.substr(fault.step->begin, fault.step->end - fault.step->begin);
  return absl::AbortedError(
      part == text
          ? Describe(event)
          : fmt::format("{}: {} {}", Describe("failed"), Quoted(part), event));
}

absl::Status CommandRun::CheckExit() {
  const auto [status, signal] = *child_->exit();
  if (signal != 0) {
    MR_RETURN_IF_ERROR(DrainErrors());
    return absl::AbortedError(Describe(fmt::format(
        "was killed by signal {} ({})", signal, strsignal(signal))));
  }
  const auto fault = watch_.AddExit(status);
  return fault ? Fail(*fault) : absl::OkStatus();
}

absl::Status CommandRun::CheckForStraggler() const {
  if (!child_->output_ended() &&
      Clock::now() - last_activity_ > kStragglerTime) {
    return absl::InvalidArgumentError(
        Describe("left a background process that holds its stdout") +
        "; end the command with `wait`, or redirect that process's output");
  }
  return absl::OkStatus();
}

absl::Status CommandRun::Explain(const absl::Status& output_status) const {
  if (!out_.rejected()) return output_status;
  return WithContext(output_status, Describe("printed a bad line"));
}

std::string CommandRun::Describe(std::string_view event) const {
  return fmt::format("the {} {} {} on {}", invocation_.role,
                     Quoted(invocation_.command.text), event,
                     invocation_.input_name);
}

}  // namespace millrace
