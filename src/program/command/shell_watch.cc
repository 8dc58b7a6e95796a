#include "program/command/shell_watch.h"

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

using Kind = ShellStep::Kind;
using Use = ShellStep::Use;

// Whether the step runs one of `programs`, perhaps as in `nice -n 5 /bin/grep`.
bool Runs(const ShellStep& step,
          std::initializer_list<std::string_view> programs) {
  constexpr std::array<std::string_view, 9> kPrefixes = {
      "command", "env",    "exec", "git",    "nice",
      "nohup",   "stdbuf", "time", "timeout"};
  bool is_prefixed = false;
  for (const std::string_view word : step.words) {
    const std::string_view name = word.substr(word.rfind('/') + 1);
    if (std::ranges::count(programs, name) > 0) return true;
    const bool is_prefix = std::ranges::count(kPrefixes, name) > 0;
    // A prefix's options and their values have no lower-case start.
    if (!is_prefix &&
        (!is_prefixed || word.empty() || word.find('/') != word.npos ||
         (absl::ascii_islower(word[0]) && word.find('=') == word.npos))) {
      return false;
    }
    is_prefixed = true;
  }
  return false;
}

// Its status 1 means that it has found nothing.
bool IsSearch(const ShellStep& step) {
  return Runs(step, {"grep", "egrep", "fgrep", "rgrep", "zgrep", "bzgrep",
                     "xzgrep", "zstdgrep", "pcregrep", "pcre2grep", "ugrep",
                     "rg", "ag", "ack", "look"});
}

// Its status 1 means "no". The last few print no data, and serve as locks.
bool IsQuestion(const ShellStep& step) {
  return Runs(step, {"[", "test", "read", "getopts", "expr", "cmp", "diff",
                     "which", "kill", "pgrep", "mkdir", "rmdir", "ln", "rm"});
}

// As `command -v x`, `ls x && ...` or `$flag && ...`, whose "no" may be any
// status.
bool IsLookUp(const ShellStep& step) {
  const std::vector<std::string>& words = step.words;
  if (words.size() > 1 && words[0] == "command" && words[1] == "-v")
    return true;
  const bool is_flag = words.size() == 1 && words[0].empty();
  return Runs(step, {"type", "hash"}) ||
         (step.use == Use::kGuard &&
          (is_flag || Runs(step, {"ls", "mv"}) || step.function != kNoStep));
}

// A stage's report stands for its command's, which saves a process.
bool IsReportedByItsStage(std::span<const ShellStep> steps, size_t index) {
  return steps[index].kind == Kind::kSimple && steps[index].parent != kNoStep &&
         steps[steps[index].parent].kind == Kind::kStage;
}

// The text to put before and after a step. `&& :` passes a status on without
// setting off `set -e`; a `||` after the step would switch that off inside it.
std::pair<std::string, std::string> WrapperOf(std::span<const ShellStep> steps,
                                              size_t index) {
  const ShellStep& step = steps[index];
  if (step.is_background || step.kind == Kind::kNothing ||
      step.kind == Kind::kFunction || IsReportedByItsStage(steps, index)) {
    return {};
  }
  // The outer shell keeps the stage's pipes open until it has reported. So a
  // stage that fails on a broken pipe reports after its reader, and any other
  // before a reader that goes on to the end of its input.
  if (step.kind == Kind::kStage) {
    return {fmt::format("{{ _mr_stage {} $? && :; ( ", index), " ); }"};
  }
  if (step.exits_unseen) {
    return {"{ ( ", fmt::format(" ); _mr_step {} $? && :; exit; }}", index)};
  }
  if (step.use == Use::kTested && !step.is_last) return {};
  return {"{ ", fmt::format("; _mr_step {} $? && :; }}", index)};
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
    auto [before, after] = WrapperOf(steps, i);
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
  // report that cannot be made ends the command, and one that a loop would only
  // repeat is left out.
  std::string script = fmt::format(
      R"(_mr_last=; _mr_tell() {{ echo "$1" >/proc/self/fd/{} || kill 0; }}; )"
      R"(_mr_step() {{ case "$1 $2" in *" 0") return 0;; "$_mr_last") ;; )"
      R"(*) _mr_last="$1 $2"; _mr_tell "$1 $2";; esac; return $2; }}; )"
      R"(_mr_stage() {{ trap "_mr_tell \"$1 \$?\"" EXIT; return $2; }}; )",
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
    if (index < 0 || index >= std::ssize(steps_)) continue;
    if (steps_[index].kind == Kind::kStage &&
        IsReportedByItsStage(steps_, index + 1) && IsFault(index + 1, status)) {
      return Fault{&steps_[index + 1], status};
    }
    if (IsFault(index, status)) return Fault{&steps_[index], status};
  }
  return std::nullopt;
}

std::optional<ShellWatch::Fault> ShellWatch::AddExit(int status) const {
  if (IsAllowed(status) || (status == whole_.inner_status &&
                            whole_.inner_verdict == Verdict::kInnocent)) {
    return std::nullopt;
  }
  return Fault{nullptr, status};
}

bool ShellWatch::IsFault(int index, int status) {
  const ShellStep& step = steps_[index];
  const Verdict verdict = Judge(index, status);
  progress_[index].ends += 1;
  if (step.is_last && status != 0) {
    ProgressOf(step.parent).inner_status = status;
    ProgressOf(step.parent).inner_verdict = verdict;
  }
  // A stage runs in fresh processes, whose reports are never left out.
  if (step.kind == Kind::kStage) progress_[index].inner_status = 0;
  if (step.use == Use::kTested) return false;
  return verdict == Verdict::kFailure ||
         (verdict == Verdict::kNo && step.reader != kNoStep);
}

ShellWatch::Verdict ShellWatch::Judge(int index, int status) const {
  const ShellStep& step = steps_[index];
  if (IsAllowed(status) || (status == 1 && IsSearch(step)) ||
      (status == 128 + SIGPIPE && FeedsAStage(index)) ||
      HasLostItsReader(index)) {
    return Verdict::kInnocent;
  }
  if ((status == 1 && IsQuestion(step)) || IsLookUp(step)) {
    // As in `diff - old | cut`, or `while read x; do [ "$x" ] && echo; done |
    // wc`.
    return step.use == Use::kGuard || IsReportedByItsStage(steps_, index) ||
                   Runs(step, {"expr"})
               ? Verdict::kLeftOut
               : Verdict::kNo;
  }
  if (Runs(step, {"false"}) ||
      (status == 128 + SIGTERM && Runs(step, {"wait"})))
    return Verdict::kNo;
  const Progress& source =
      progress_[step.function != kNoStep ? step.function : index];
  return status == source.inner_status ? source.inner_verdict
                                       : Verdict::kFailure;
}

bool ShellWatch::IsAllowed(int status) const {
  return status == 0 || std::ranges::count(allowed_, status) > 0;
}

bool ShellWatch::FeedsAStage(int index) const {
  for (; index != kNoStep; index = steps_[index].parent) {
    if (steps_[index].reader != kNoStep) return true;
  }
  return false;
}

// Nobody wants the rest of its output then. Python, for one, fails with the
// status 1 where other programs die of SIGPIPE.
bool ShellWatch::HasLostItsReader(int index) const {
  for (; index != kNoStep; index = steps_[index].parent) {
    const int reader = steps_[index].reader;
    if (reader != kNoStep && progress_[reader].ends > progress_[index].ends) {
      return true;
    }
  }
  return false;
}

}  // namespace millrace
