#include "status/progress_printer.h"

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <string>

#include "base/caller.h"
#include "base/log.h"
#include "status/findings.h"

namespace millrace {
namespace {

constexpr auto kTick = std::chrono::milliseconds(250);
constexpr int kTicksBeforeWorkerHint = 3;
constexpr double kSecondsBetweenPlainLines = 30;

// A job in the background must not draw over the shell's prompt.
bool OwnsTerminal() {
  return StderrIsTerminal() && tcgetpgrp(STDERR_FILENO) == getpgrp();
}

// Turns wrapping off, so that a long line is cut, and leaves the cursor at the
// line's start, so that the next message replaces it.
void Redraw(std::string_view line) {
  const std::string bytes = "\x1b[K\x1b[?7l" + Printable(line) + "\x1b[?7h\r";
  std::fputs(bytes.c_str(), stderr);
}

}  // namespace

ProgressPrinter::ProgressPrinter(SnapshotSource source)
    : source_(std::move(source)),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void ProgressPrinter::Run(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any timer;
  const auto stopped = [&] { return stop.stop_requested(); };
  while (!timer.wait_for(lock, stop, kTick, stopped)) {
    Print(source_(/*detailed=*/false));
  }
  if (OwnsTerminal()) Redraw("");
}

void ProgressPrinter::Print(const JobSnapshot& job) {
  ticks_without_worker_ = NeedsWorker(job) ? ticks_without_worker_ + 1 : 0;
  if (ticks_without_worker_ == kTicksBeforeWorkerHint) {
    LogInfo("waiting for a worker; start one with: " + job.worker_command);
  }
  const std::string line = meter_.Update(job);
  if (TellCaller(News::kProgress, Printable(line))) return;
  if (OwnsTerminal()) {
    // A loop would fill the screen, and its rounds are all alike.
    for (const JobSnapshot::StageTotals& stage : job.stages) {
      if (stage.place == stage_on_screen_ && stage.done == stage.tasks &&
          !job.steps[stage.place.step].repeats) {
        LogInfo(FinishedStageLine(job, stage));
      }
    }
    stage_on_screen_.reset();
    if (const auto* stage = CurrentStage(job)) stage_on_screen_ = stage->place;
    Redraw(line);
  } else if (job.elapsed >= next_plain_line_ && !NeedsWorker(job)) {
    next_plain_line_ = job.elapsed + kSecondsBetweenPlainLines;
    LogInfo(line);
  }
}

}  // namespace millrace
