#include "program/shell_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <sstream>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/child_process.h"

namespace millrace {
namespace {

using Use = ShellStep::Use;
constexpr int kNoStep = ShellStep::kNoStep;

// What a step means by the status 1.
enum class Meaning {
  kFailure,
  kNothingFound,  // Never a failure.
  kNo,            // A failure only if the command ends with it.
  kGiveUp,        // Likewise, and also if a stage does.
};

bool IsOneOf(std::string_view word,
             std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

// The program that does the work: `grep`, in `nice -n 5 /bin/grep x`.
std::string_view ProgramOf(const ShellStep& step) {
  for (const std::string_view word : step.words) {
    const std::string_view name = word.substr(word.rfind('/') + 1);
    if (IsOneOf(word, {"-v", "-V"})) return "type";  // After `command`.
    if (!IsOneOf(name, {"command", "env", "exec", "nice", "nohup", "stdbuf",
                        "time", "timeout"}) &&
        !word.starts_with('-') && word.find('=') == std::string_view::npos &&
        (word.empty() || !absl::ascii_isdigit(word[0]))) {
      return name;
    }
  }
  return {};
}

// Whether nothing after it runs in its shell, so that it must report
// beforehand.
bool EndsItsShell(const ShellStep& step) {
  return !step.is_stage && !step.words.empty() &&
         (step.words[0] == "exit" ||
          (step.words[0] == "exec" && step.words.size() > 1));
}

Meaning MeaningOf(const ShellStep& step) {
  const std::string_view program = ProgramOf(step);
  if (IsOneOf(program, {"grep", "egrep", "fgrep", "rgrep", "zgrep", "bzgrep",
                        "xzgrep", "zstdgrep", "pcregrep", "pcre2grep", "ugrep",
                        "rg", "ag", "ack", "look"})) {
    return Meaning::kNothingFound;
  }
  // These only pass on a status, which the steps within have reported.
  if (step.words.empty() || step.calls_function || EndsItsShell(step) ||
      program == "false") {
    return Meaning::kGiveUp;
  }
  return IsOneOf(program, {"[", "test", "read", "getopts", "kill", "type",
                           "which", "expr", "cmp", "diff"})
             ? Meaning::kNo
             : Meaning::kFailure;
}

// The text to put before and after a step.
std::pair<std::string, std::string> WrapperOf(const ShellStep& step,
                                              size_t index) {
  if (step.is_background) return {};
  // The outer shell keeps the stage's pipes open until it has reported. So a
  // stage that fails on a broken pipe reports after its reader, and any other
  // before a reader that goes on to the end of its input. `&& :` keeps `$?`
  // from `set -e`.
  if (step.is_stage) {
    return {fmt::format("{{ _mr_stage {} $? && :; ( ", index), " ); }"};
  }
  if (EndsItsShell(step)) {
    return {fmt::format("{{ _mr_tell {} 1 $? && :; ", index), "; }"};
  }
  if (step.is_compound || step.calls_function || step.use == Use::kTested) {
    return {};
  }
  return {"{ ", fmt::format(" || _mr_tell {} $? $?; }}", index)};
}

}  // namespace

std::string ShellWatch::Script(std::string_view text,
                               std::span<const ShellStep> steps,
                               std::span<const std::string> paths) {
  struct Edit {
    size_t at;
    int64_t order;  // At one place: inner steps close first, and open last.
    size_t removed;
    std::string added;
  };
  std::vector<Edit> edits;
  for (int64_t i = 0; i < std::ssize(steps); ++i) {
    const ShellStep& step = steps[i];
    auto [before, after] = WrapperOf(step, i);
    edits.push_back({step.begin, 2 * i, 0, std::move(before)});
    edits.push_back({step.end, -1 - i, 0, std::move(after)});
    if (paths[i].empty()) continue;
    edits.push_back({step.name_begin, 2 * i + 1,
                     step.name_end - step.name_begin, ShellQuoted(paths[i])});
  }
  std::ranges::sort(edits, {}, [](const Edit& edit) {
    return std::tie(edit.at, edit.order);
  });

  // On the first line, so that the shell's messages keep their line numbers. A
  // report that cannot be made ends the command.
  std::string script = fmt::format(
      R"(_mr_tell() {{ echo "$1 $2" >/proc/self/fd/{} || kill 0; return $3; }}; )"
      R"(_mr_stage() {{ trap "_mr_tell $1 \$? 0" EXIT; return $2; }}; )",
      ChildProcess::kReportDescriptor);
  size_t copied = 0;
  for (const Edit& edit : edits) {
    script.append(text.substr(copied, edit.at - copied)).append(edit.added);
    copied = edit.at + edit.removed;
  }
  return script.append(text.substr(copied));
}

ShellWatch::ShellWatch(std::span<const ShellStep> steps,
                       std::span<const uint32_t> allowed)
    : steps_(steps), allowed_(allowed), progress_(steps.size()) {}

std::optional<ShellWatch::Fault> ShellWatch::AddReports(
    std::string_view bytes) {
  partial_line_ += bytes;
  const size_t whole_lines = partial_line_.rfind('\n') + 1;
  std::istringstream lines(partial_line_.substr(0, whole_lines));
  partial_line_.erase(0, whole_lines);
  for (int index = 0, status = 0; lines >> index >> status;) {
    if (index >= 0 && index < std::ssize(steps_) && IsFault(index, status)) {
      return Fault{&steps_[index], status};
    }
  }
  return std::nullopt;
}

std::optional<ShellWatch::Fault> ShellWatch::AddExit(int status) const {
  if (IsAllowed(status) || status == whole_.innocent_status) return {};
  return Fault{nullptr, status};
}

bool ShellWatch::IsFault(int index, int status) {
  const ShellStep& step = steps_[index];
  const Meaning meaning = MeaningOf(step);
  const bool is_piped = step.reader != kNoStep;
  // As in `diff - old | cut`, or `while read x; do [ "$x" ] && echo; done |
  // wc`.
  const bool is_answer =
      meaning == Meaning::kNothingFound ||
      (meaning == Meaning::kNo &&
       (is_piped || (step.use == Use::kGuard && FeedsAStage(index))));
  const bool is_innocent = IsAllowed(status) || (status == 1 && is_answer) ||
                           status == progress_[index].innocent_status ||
                           (status == 128 + SIGPIPE && FeedsAStage(index)) ||
                           HasLostItsReader(index);

  progress_[index] = {.ends = progress_[index].ends + 1};
  if (!is_piped) {
    ProgressOf(step.stage).innocent_status = is_innocent ? status : 0;
  }
  if (is_innocent || step.use != Use::kNone) return false;
  return is_piped || status != 1 || meaning == Meaning::kFailure;
}

bool ShellWatch::IsAllowed(int status) const {
  return status == 0 || std::ranges::count(allowed_, status) > 0;
}

bool ShellWatch::FeedsAStage(int index) const {
  for (; index != kNoStep; index = steps_[index].stage) {
    if (steps_[index].reader != kNoStep) return true;
  }
  return false;
}

// Nobody wants the rest of its output then. Python, for one, fails with the
// status 1 where other programs die of SIGPIPE.
bool ShellWatch::HasLostItsReader(int index) const {
  for (; index != kNoStep; index = steps_[index].stage) {
    const int reader = steps_[index].reader;
    if (reader != kNoStep && progress_[reader].ends > progress_[index].ends) {
      return true;
    }
  }
  return false;
}

}  // namespace millrace
