#include "program/command/command_stderr.h"

#include <fmt/core.h>

#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/log.h"

namespace millrace {
namespace {

constexpr size_t kLongestLine = 1024;
constexpr size_t kTailBytes = 8192;
constexpr size_t kMostCounters = 1000;

}  // namespace

void CommandStderr::Add(std::string_view bytes) {
  for (;;) {
    const size_t newline = bytes.find('\n');
    line_ += bytes.substr(0, std::min(newline, kLongestLine - line_.size()));
    if (newline == std::string_view::npos) return;
    EndLine();
    bytes.remove_prefix(newline + 1);
  }
}

void CommandStderr::Finish() {
  if (!line_.empty()) EndLine();
}

void CommandStderr::EndLine() {
  constexpr std::string_view kCounter = "reporter:counter:";
  constexpr std::string_view kStatus = "reporter:status:";
  if (line_.size() == kLongestLine) line_ += "...";
  absl::StripTrailingAsciiWhitespace(&line_);
  const std::string_view line = line_;
  if (line.starts_with(kStatus)) {
    context_.progress.set_status(line.substr(kStatus.size()));
  } else if (line.starts_with("reporter:")) {
    if (!line.starts_with(kCounter) || !Count(line.substr(kCounter.size()))) {
      Warn(
          "expected reporter:counter:GROUP,NAME,INTEGER or "
          "reporter:status:TEXT");
    }
  } else {
    if (!line.empty()) last_line_ = line;
    std::string& tail = context_.stderr_tail;
    tail.append(line).push_back('\n');
    if (tail.size() > kTailBytes) {
      tail.erase(0, tail.find('\n', tail.size() - kTailBytes / 2) + 1);
    }
  }
  line_.clear();
}

bool CommandStderr::Count(std::string_view report) {
  const std::vector<std::string> parts =
      absl::StrSplit(absl::string_view(report.data(), report.size()), ',');
  int64_t amount = 0;
  if (parts.size() != 3 || !absl::SimpleAtoi(parts[2], &amount)) return false;
  const std::string name = parts[0] + '.' + parts[1];
  auto& counters = context_.counters;
  if (counters.size() >= kMostCounters && !counters.contains(name)) {
    Warn(fmt::format("a task has at most {} counters", kMostCounters));
  } else if (int64_t sum = 0;
             __builtin_add_overflow(counters[name], amount, &sum)) {
    Warn("the counter would overflow 64 bits");
  } else {
    counters[name] = sum;
  }
  return true;
}

void CommandStderr::Warn(std::string_view problem) {
  if (std::exchange(warned_, true)) return;
  context_.warnings.insert(
      fmt::format("ignored {} on stderr: {}", Quoted(line_), problem));
}

}  // namespace millrace
