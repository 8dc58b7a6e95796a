#include "worker/worker_process.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iterator>
#include <mutex>
#include <thread>

#include "base/fatal_signal.h"
#include "base/stop_signal.h"
#include "program/forms.h"
#include "program/load/load_program.h"
#include "rpc/address.h"
#include "rpc/listener.h"
#include "store/job_lock.h"
#include "store/receipt.h"
#include "worker/session.h"

namespace millrace {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kFirstPause(5);
constexpr std::chrono::milliseconds kLongestPause(250);

// Whether waiting cannot help.
bool IsRefusal(const absl::Status& status) {
  return absl::IsFailedPrecondition(status) ||
         absl::IsPermissionDenied(status) || absl::IsInvalidArgument(status);
}

class WorkerProcess {
 public:
  WorkerProcess(const WorkerOptions& options, SupervisedChild& child)
      : options_(options),
        child_(child),
        patience_(child.is_replacement() ? kPatienceForRestart
                                         : kPatienceAtStart) {}

  absl::Status Run() {
    InitRpc();
    if (!options_.plugin.empty()) {
      ProgramSpec spec;
      spec.set_plugin(options_.plugin);
      MR_ASSIGN_OR_RETURN(own_forms_, LoadProgram(spec));
      own_plugin_ = IdentitiesOf(own_forms_);
    }
    ReportFatalSignals([this](const std::string& signal) {
      mutex_.lock();  // Until the process exits.
      if (session_) session_->ReportCrash(signal);
    });
    OnStopSignal({SIGTERM}, [this](int signal) {
      mutex_.lock();
      if (session_) session_->HandBack();
      ExitNow(128 + signal);
    });
    if (!briefing_.ParseFromString(child_.AwaitBriefing())) {
      return absl::InternalError("the supervisor's briefing is malformed");
    }
    return FollowJob();
  }

 private:
  // Reads the address file before each connection: it alone says whether the
  // job goes on, and where.
  absl::Status FollowJob() {
    last_contact_ = Clock::now();
    while (true) {
      const absl::StatusOr<JobAddress> address = ReadAddress(options_.places);
      if (absl::IsNotFound(address.status())) return ResultOfEndedJob();
      if (address.ok() && !IsSameJob(*address, briefing_.job())) {
        return absl::AbortedError(
            fmt::format("another job has taken the place of this one in {}",
                        options_.places.result()));
      }
      absl::Status lost = address.ok() ? Serve(*address) : address.status();
      if (IsRefusal(lost)) return lost;
      if (JobLock::IsHeldToPlan(options_.places)) last_contact_ = Clock::now();
      if (Clock::now() - last_contact_ > patience_) return GiveUp(lost);
      std::this_thread::sleep_for(std::clamp<Clock::duration>(
          Clock::now() - last_contact_, kFirstPause, kLongestPause));
    }
  }

  // Returns only if the coordinator is lost, or refuses this worker.
  absl::Status Serve(const JobAddress& address) {
    MR_ASSIGN_OR_RETURN(const std::unique_ptr<CoordinatorClient> coordinator,
                        CoordinatorClient::Open(options_.places, address));
    RegisterRequest request;
    request.set_job_id(address.job_id());
    request.set_release(MILLRACE_VERSION);
    request.mutable_plugin()->Add(own_plugin_.begin(), own_plugin_.end());
    MR_ASSIGN_OR_RETURN(const RegisterReply registration,
                        coordinator->Register(request));
    MR_RETURN_IF_ERROR(LoadSteps(registration));
    child_.Ready();

    Session session(options_, briefing_, *coordinator, registration, steps_);
    SetSession(&session);
    const absl::StatusOr<JobEnded> end = session.Run();
    if (end.ok()) child_.Finish(JobResult(end->succeeded()));
    SetSession(nullptr);
    last_contact_ = Clock::now();
    patience_ = kPatienceForRestart;
    return end.status();
  }

  // Each plugin gives a program for each of its parts, which are steps in a
  // row.
  absl::Status LoadSteps(const RegisterReply& registration) {
    while (std::ssize(steps_) < registration.steps_size()) {
      const StepSpec& spec = registration.steps(steps_.size());
      absl::StatusOr<Programs> forms = std::exchange(own_forms_, {});
      if (forms->empty()) forms = LoadProgram(spec.program());
      if (!forms.ok())
        return absl::FailedPreconditionError(forms.status().message());
      std::ranges::move(ChooseForm(*std::move(forms), spec),
                        std::back_inserter(steps_));
    }
    steps_[0]->WarmUp(registration.steps(0));
    if (std::ssize(steps_) != registration.steps_size()) {
      return absl::FailedPreconditionError(
          "this worker and its coordinator are of different builds");
    }
    return absl::OkStatus();
  }

  absl::Status JobResult(bool succeeded) const {
    if (succeeded) return absl::OkStatus();
    return absl::AbortedError(
        fmt::format("the job in {} did not finish; its coordinator says why",
                    options_.places.result()));
  }

  // For a worker that was away when the job ended.
  absl::Status ResultOfEndedJob() const {
    const std::optional<Receipt> receipt =
        ReadReceipt(options_.places.result());
    return JobResult(receipt && receipt->job_id() == briefing_.job().job_id());
  }

  absl::Status GiveUp(const absl::Status& lost) const {
    return WithContext(
        lost, fmt::format("gave up after {} s on the coordinator that {} names",
                          patience_.count(), AddressPath(options_.places)));
  }

  void SetSession(Session* session) {
    const std::lock_guard lock(mutex_);
    session_ = session;
  }

  const WorkerOptions& options_;
  SupervisedChild& child_;
  WorkerBriefing briefing_;
  std::vector<ProgramIdentity> own_plugin_;
  Programs own_forms_;  // Until the job's settings have chosen one.
  Programs steps_;
  Clock::time_point last_contact_;
  std::chrono::seconds patience_;

  std::mutex mutex_;
  Session* session_ = nullptr;  // Guarded by `mutex_`.
};

}  // namespace

void RunWorkerProcess(const WorkerOptions& options, SupervisedChild& child) {
  WorkerProcess process(options, child);
  child.Finish(process.Run());
}

}  // namespace millrace
