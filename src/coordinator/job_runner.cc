#include "coordinator/job_runner.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <iomanip>
#include <optional>
#include <sstream>
#include <thread>

#include "absl/random/random.h"
#include "base/caller.h"
#include "base/log.h"
#include "base/stop_signal.h"
#include "coordinator/scheduler_thread.h"
#include "coordinator/service.h"
#include "coordinator/setup/job_setup.h"
#include "coordinator/setup/output_options.h"
#include "coordinator/state/changes.h"
#include "coordinator/state/commit.h"
#include "coordinator/state/state_writer.h"
#include "rpc/listener.h"
#include "status/findings.h"
#include "status/report.h"
#include "store/atomic_file.h"
#include "store/places.h"

namespace millrace {
namespace {

using std::chrono::milliseconds;

std::string WorkerCommand(const JobOptions& options) {
  std::ostringstream command;
  command << "mrworker";
  if (options.output_dir.find(' ') != std::string::npos) {
    command << " --job " << std::quoted(options.output_dir);
  } else if (options.output_dir != ".") {
    command << " --job " << options.output_dir;
  }
  if (IsPlugin(options.steps[0].spec.program())) command << " PLUGIN";
  return command.str();
}

// Of all the job's tasks so far, apart from samples.
std::pair<uint32_t, uint32_t> DoneAndAllTasks(const JobSnapshot& job) {
  std::pair<uint32_t, uint32_t> tasks;
  for (int phase = JobSnapshot::kMap; phase < JobSnapshot::kPhases; ++phase) {
    tasks.first += job.phases[phase].done;
    tasks.second += job.phases[phase].tasks;
  }
  return tasks;
}

// Such as " in step 2, round 7". Empty in a job of one plain step.
std::string Whereabouts(const JobSnapshot& job) {
  if (job.stages.empty()) return "";
  const JobSnapshot::StageTotals* stage = CurrentStage(job);
  const JobSnapshot::Place place =
      (stage != nullptr ? *stage : job.stages.back()).place;
  const JobSnapshot::Step& step = job.steps[place.step];
  if (step.number.empty()) return "";
  return fmt::format(
      " in step {}{}", step.number,
      step.repeats ? fmt::format(", round {}", place.round) : "");
}

// Whether the same command, run again, would fail the same way.
bool IsUsersFault(const absl::Status& error) {
  return absl::IsInvalidArgument(error) || absl::IsAborted(error);
}

}  // namespace

// What threads that may outlive the job can reach.
struct JobRunner::Shared {
  const SchedulerThread::Clock::time_point started =
      SchedulerThread::Clock::now();
  Inbox inbox;
  std::atomic<int> stop_signal = 0;
  std::atomic<bool> reads_inbox = false;
};

class JobRunner::Job {
 public:
  Job(const JobOptions& options, const OwnWorkers* workers,
      std::shared_ptr<Shared> shared)
      : options_(options), workers_(workers), shared_(std::move(shared)) {}

  absl::Status Run() {
    absl::Status status = Start();
    if (status.ok() && !setup_.finished) return Finish(Await());
    display_.reset();
    Stop(/*resumable=*/true);
    if (status.ok()) {
      status = ReportEarlierSuccess();
    } else {
      ReportFailedStart(options_, status);
    }
    // Only a folder that holds nothing of an earlier job's is ours to remove.
    if (lock_ && (status.ok() || !HoldsWork())) lock_->Remove();
    if (status.ok()) LogInfo("the job had already finished");
    return status;
  }

 private:
  absl::Status Start() {
    if (IsPrinted(options_)) CatchSignals();
    MR_ASSIGN_OR_RETURN(const std::vector<Programs> programs,
                        LoadSteps(options_));
    InitRpc();
    MR_ASSIGN_OR_RETURN(lock_, JobLock::Acquire(places_));
    if (const std::string& report = options_.display.report;
        options_.resume && !report.empty()) {
      MR_RETURN_IF_ERROR(CheckReportPath(report));
      old_report_ = ReadFile(report).value_or("");
    }
    MR_RETURN_IF_ERROR(SaveEarlyReport(options_.display, Labelled({})));
    MR_ASSIGN_OR_RETURN(setup_, SetUpJob(options_, programs, *lock_));
    if (setup_.finished) return absl::OkStatus();
    if (setup_.new_plan && setup_.new_plan->steps(0).leaves_input_unread())
      TellCaller(News::kPartialInput);
    shared_->reads_inbox = true;
    if (!IsPrinted(options_)) CatchSignals();

    MR_ASSIGN_OR_RETURN(JournalWriter journal,
                        JournalWriter::Open(places_.journal(), setup_.history));
    if (!setup_.history.request) journal.Add(setup_.request);
    MR_RETURN_IF_ERROR(journal.Flush());
    Inbox& inbox = shared_->inbox;
    state_writer_.emplace(
        StateWriter::Options{
            *lock_, options_.overwrite, !options_.listen.empty(),
            [&inbox](OutputLost lost) { inbox.Send(std::move(lost)); }},
        setup_.request, setup_.history, std::move(journal));

    absl::BitGen random;
    const auto epoch = absl::Uniform<uint64_t>(random);
    const milliseconds progress_interval = std::clamp(
        options_.task_timeout / 4, milliseconds(1), milliseconds(250));
    MR_ASSIGN_OR_RETURN(
        service_, Service::Start({places_, JobIdOf(setup_.request),
                                  options_.listen, epoch, progress_interval},
                                 inbox));
    scheduler_.emplace(
        setup_,
        SchedulerOptions{epoch, options_.task_timeout,
                         static_cast<uint64_t>(options_.skip_bad_records)},
        shared_->started,
        SchedulerThread::Links{inbox, chores_,
                               [this](std::vector<Reply> replies) {
                                 service_->Send(std::move(replies));
                               }});
    MR_ASSIGN_OR_RETURN(
        display_, JobDisplay::Start(options_.display, [this](bool detailed) {
          return Labelled(scheduler_->AskForSnapshot(detailed));
        }));

    MR_ASSIGN_OR_RETURN(const std::string address, service_->Publish());
    if (!options_.listen.empty()) Tell("listening on " + address);
    if (setup_.history.HasWork()) {
      const JobSnapshot job = scheduler_->AskForSnapshot(false);
      Tell(fmt::format("resuming{}; finished tasks: {}", Whereabouts(job),
                       DoneAndAllTasks(job).first));
    }
    if (const auto& plan = setup_.history.plan;
        plan != nullptr && plan->release() != MILLRACE_VERSION) {
      LogWarning(
          "an earlier release began this job, and its finished tasks keep that "
          "release's results; see the changelog");
    }
    setup_.history = {};
    return workers_ == nullptr ? absl::OkStatus() : workers_->release();
  }

  // The report of the run that did the work has its counters, so it comes back.
  absl::Status ReportEarlierSuccess() const {
    if (IsReportOfSuccess(old_report_, JobIdOf(setup_.request))) {
      return WriteFileAtomically(options_.display.report, old_report_,
                                 Durability::kUnsynced);
    }
    return SaveEarlyReport(options_.display,
                           Labelled({.state = JobSnapshot::State::kSucceeded}));
  }

  void CatchSignals() {
    OnStopSignal({SIGINT, SIGTERM, SIGHUP}, [shared = shared_,
                                             &options = options_](int number) {
      std::signal(number, SIG_DFL);  // A second one does not wait.
      shared->stop_signal = number;
      shared->inbox.Send(Fail{absl::CancelledError("interrupted")});
      if (shared->reads_inbox) return;
      // The job may be waiting for a pipe, before its first task or after its
      // last.
      RemoveStandIn(options);
      std::raise(number);
    });
  }

  absl::Status Await() {
    for (;;) {
      if (auto end =
              state_writer_->Do(chores_.Receive(std::chrono::seconds(1)))) {
        return *std::move(end);
      }
    }
  }

  absl::Status Finish(const absl::Status& result) {
    const bool interrupted = !result.ok() && shared_->stop_signal != 0;
    display_->Stop();
    scheduler_->Stop();
    JobSnapshot last = Labelled(scheduler_->LastSnapshot());
    const auto [finished, all] = DoneAndAllTasks(last);
    // A Python function that has failed is about to change, so its work is kept
    // only if that was asked for.
    const bool keeps_work = finished > 0 && (options_.resume || !HasCaller());
    const bool resumable = !result.ok() && !IsPrinted(options_) &&
                           lock_->CheckStillOurs().ok() &&
                           (keeps_work || !IsUsersFault(result));
    // Workers that outlive an interrupted coordinator wait for it to come back.
    if (!interrupted || (workers_ != nullptr && options_.listen.empty())) {
      service_->EndJob(result.ok());
    }
    if (resumable) state_writer_->SyncJournal().IgnoreError();
    {
      // Both mostly wait. Remove takes what a dying worker adds meanwhile.
      const std::jthread clearing([&] {
        if (!resumable) lock_->Clear();
      });
      Stop(resumable);
    }
    if (!resumable) lock_->Remove();

    using enum JobSnapshot::State;
    last.state = result.ok()   ? kSucceeded
                 : interrupted ? kInterrupted
                               : kFailed;
    last.error = MessageOf(result);
    if (const absl::Status saved = display_->Finish(last); !saved.ok()) {
      LogWarning(MessageOf(saved));
    }
    if (resumable) {
      LogInfo(
          fmt::format("{}{} with {} of {} tasks finished; to carry on, give "
                      "the same command with --resume",
                      interrupted ? "interrupted" : "stopped",
                      Whereabouts(last), finished, all));
    }
    shared_->reads_inbox = false;
    if (interrupted || (IsPrinted(options_) && shared_->stop_signal != 0)) {
      RemoveStandIn(options_);
      std::raise(shared_->stop_signal);
    }
    return result;
  }

  // After this nothing writes in the job's folder.
  void Stop(bool resumable) {
    scheduler_.reset();
    if (workers_ != nullptr) workers_->kill(resumable);
    service_.reset();
    state_writer_.reset();
  }

  bool HoldsWork() const {
    const auto history = ReadJournal(places_.journal());
    return !history.ok() || history->HasWork() || HasUnfinishedCommit(places_);
  }

  JobSnapshot Labelled(JobSnapshot snapshot) const {
    snapshot.output_dir = ShownOutput(options_);
    if (const Delivery::Kind kind = options_.for_all_steps.delivery().kind();
        kind != Delivery::FOLDER) {
      snapshot.output_files = kind == Delivery::BY_KEY ? "*/mr-out-*" : "";
    }
    if (!setup_.request.steps().empty())
      snapshot.job_id = JobIdOf(setup_.request);
    snapshot.date = date_;
    snapshot.hidden_inputs = setup_.hidden_inputs;
    if (workers_ == nullptr) snapshot.worker_command = WorkerCommand(options_);
    return snapshot;
  }

  void Tell(const std::string& news) const {
    if (!options_.display.quiet) LogInfo(news);
  }

  const JobOptions& options_;
  const Places places_{options_.output_dir};
  const OwnWorkers* const workers_;
  const std::shared_ptr<Shared> shared_;
  const std::time_t date_ = std::time(nullptr);
  std::string old_report_;
  Channel<Chore> chores_;
  std::optional<JobLock> lock_;
  JobSetup setup_;
  std::optional<StateWriter> state_writer_;
  std::unique_ptr<Service> service_;
  std::optional<SchedulerThread> scheduler_;
  std::unique_ptr<JobDisplay> display_;
};

JobRunner::JobRunner() : shared_(std::make_shared<Shared>()) {}

void JobRunner::Abort(absl::Status error) const {
  shared_->inbox.Send(Fail{std::move(error)});
}

void JobRunner::RunAndExit(const JobOptions& options, const OwnWorkers* workers,
                           const PrintedOutput* printed) const {
  Job job(options, workers, shared_);
  absl::Status status = job.Run();
  if (status.ok() && printed != nullptr) status = printed->Print();
  RemoveStandIn(options);
  if (!status.ok()) LogError(MessageOf(status));
  // To free the plan of a job with many files would only keep the user waiting.
  std::_Exit(status.ok() ? 0 : kExitFailure);
}

}  // namespace millrace
