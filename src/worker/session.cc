#include "worker/session.h"

#include <algorithm>
#include <thread>

#include "base/supervisor.h"
#include "rpc/address.h"
#include "store/folders.h"
#include "store/places.h"

namespace millrace {
namespace {

using std::chrono::milliseconds;

// How long cancelled code may take to return. A new process costs far less.
constexpr milliseconds kTimeToUnwind(200);
constexpr milliseconds kShortestProgressInterval(10);

TaskOutcome FailedOutcome(Failure::Kind kind, const std::string& message) {
  TaskOutcome outcome;
  outcome.mutable_failure()->set_kind(kind);
  outcome.mutable_failure()->set_message(message);
  return outcome;
}

TaskReport ReportOn(const AttemptId& attempt) {
  TaskReport report;
  *report.mutable_attempt() = attempt;
  return report;
}

}  // namespace

Session::Session(const WorkerOptions& options, const WorkerBriefing& briefing,
                 CoordinatorClient& coordinator,
                 const RegisterReply& registration, const Programs& programs)
    : places_(options.places),
      briefing_(briefing),
      coordinator_(coordinator),
      registration_(registration),
      programs_(programs),
      runner_(options.memory),
      shuffle_(options.places, briefing.job()) {
  if (HasOwnScratch())
    places_.set_scratch(briefing.scratch_prefix() + briefing.server());
}

absl::StatusOr<JobEnded> Session::Run() {
  TaskRequest request;
  request.set_epoch(registration_.epoch());
  request.set_host(HostName());
  while (true) {
    const absl::Status status = ServeLease(*coordinator_.RequestTask(request));
    if (job_ended_) return *job_ended_;
    MR_RETURN_IF_ERROR(status);
  }
}

std::optional<TaskMessage> Session::Receive(
    Lease& lease, std::optional<milliseconds> patience) {
  std::optional<TaskMessage> message = lease.Next(patience);
  if (!message || !message->has_job_ended()) return message;
  job_ended_ = message->job_ended();
  return std::nullopt;
}

absl::Status Session::ServeLease(Lease& lease) {
  const auto status = [&] { return lease.end().value_or(absl::OkStatus()); };
  const std::optional<TaskMessage> first = Receive(lease);
  if (!first) return status();
  if (!first->has_task()) return absl::InternalError("a lease has no task");
  const Task& task = first->task();
  if (task.step() >= programs_.size())
    return absl::InternalError("a task has no step");

  MapOutputs inputs(places_, briefing_.scratch_prefix(), shuffle_);
  while (inputs.size() < task.partition().maps()) {
    const std::optional<TaskMessage> page = Receive(lease);
    if (!page) return status();
    MR_RETURN_IF_ERROR(inputs.Add(page->map_outputs()));
  }
  MR_RETURN_IF_ERROR(RunAttempt(task, inputs, lease));
  return status();
}

absl::Status Session::RunAttempt(const Task& task, MapOutputs& inputs,
                                 Lease& lease) {
  const bool is_map_output = task.sink().has_partitions();
  if (HasOwnScratch()) SweepScratch(task);
  const TaskEnds files = {
      .output = (is_map_output ? places_.scratch() : places_.attempts()) + "/" +
                AttemptFileName(task.attempt()),
      .spill_dir = places_.scratch(),
      .map_outputs = &inputs,
      .handed_dir = places_.attempts(),
      // On Lustre, for one, a sync reaches only what its own host wrote. Within
      // a host the coordinator syncs, so that no worker waits for the disk.
      .durability = UsesTls(briefing_.job()) ? Durability::kSynced
                                             : Durability::kUnsynced};

  Running running;
  const std::jthread watcher([&] { Watch(task.attempt(), lease, running); });
  TaskReport report = ReportOn(task.attempt());
  SetRunning(&task);
  *report.mutable_outcome() =
      runner_.Run(registration_.steps(task.step()),
                  task.has_step() ? programs_[task.step()].get() : nullptr,
                  task, files, running.progress);
  SetRunning(nullptr);
  running.returned.set_value();
  if (running.progress.cancelled()) {
    RemoveFile(files.output);
    return absl::OkStatus();
  }

  if (is_map_output) report.set_server(briefing_.server());
  report.set_server_unreachable(inputs.server_unreachable() &&
                                report.outcome().failure().kind() ==
                                    Failure::LOST_INPUT);
  absl::Status status = ReportOutcome(std::move(report));
  running.reported = true;
  return status;
}

// The coordinator cannot reach this folder to remove what no task will read.
void Session::SweepScratch(const Task& task) {
  const uint64_t oldest = task.oldest_needed_serial();
  if (std::exchange(swept_up_to_, oldest) == oldest) return;
  RemoveFrom(places_.scratch(), [&](const std::string& name) {
    const std::optional<AttemptId> attempt = AttemptOfFile(name);
    return attempt && oldest > 0 &&
           (attempt->epoch() != task.attempt().epoch() ||
            attempt->serial() < oldest);
  });
}

// The lease is held until the coordinator ends it, even after the outcome has
// been sent: to break it first would look like a worker's death.
void Session::Watch(const AttemptId& attempt, Lease& lease, Running& running) {
  const std::future<void> returned = running.returned.get_future();
  const milliseconds interval =
      std::max(milliseconds(registration_.progress_interval_ms()),
               kShortestProgressInterval);
  for (uint64_t ticks = 0; !running.reported;) {
    Receive(lease, interval);
    if (lease.end() || job_ended_) break;
    if (running.progress.ticks() == ticks) continue;
    ticks = running.progress.ticks();
    TaskReport report = ReportOn(attempt);
    report.mutable_progress()->set_bytes_done(running.progress.bytes_done());
    report.mutable_progress()->set_status(running.progress.status());
    coordinator_.Report(report).IgnoreError();  // The lease will break too.
  }
  running.progress.Cancel();
  if (returned.wait_for(kTimeToUnwind) != std::future_status::ready) ExitNow(1);
}

absl::Status Session::ReportOutcome(TaskReport report) {
  absl::Status status = coordinator_.Report(report);
  if (!absl::IsResourceExhausted(status)) return status;
  *report.mutable_outcome() = FailedOutcome(
      Failure::BAD_INPUT,
      fmt::format("the task's counters, samples and messages take {} bytes, "
                  "which is more than the coordinator accepts",
                  report.ByteSizeLong()));
  return coordinator_.Report(report);
}

void Session::HandBack() {
  ReportInterruption([] {
    return FailedOutcome(Failure::CANCELLED, "the worker was told to stop");
  });
}

void Session::ReportCrash(const std::string& signal) {
  ReportInterruption(
      [&] { return runner_.DescribeSuddenEnd("crashed with " + signal); });
}

void Session::ReportInterruption(const std::function<TaskOutcome()>& describe) {
  // Never unlocked, so that no other attempt starts before the process exits.
  mutex_.lock();
  if (running_task_ == nullptr) return;
  TaskReport report = ReportOn(running_task_->attempt());
  *report.mutable_outcome() = describe();
  ReportOutcome(std::move(report)).IgnoreError();
}

void Session::SetRunning(const Task* task) {
  const std::lock_guard lock(mutex_);
  running_task_ = task;
}

}  // namespace millrace
