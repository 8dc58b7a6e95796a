#include "coordinator/scheduler_thread.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "coordinator/core/plan.h"

namespace millrace {
namespace {

// Only timeouts wait for a tick; everything else happens as messages come.
constexpr std::chrono::milliseconds kTickInterval(50);

}  // namespace

SchedulerThread::SchedulerThread(const JobSetup& setup,
                                 const SchedulerOptions& options,
                                 Clock::time_point started, Links links)
    : request_(setup.request),
      options_(options),
      links_(std::move(links)),
      started_(started) {
  if (const JobHistory& history = setup.history; history.plan != nullptr) {
    plan_ = history.plan;
    scheduler_.emplace(plan_, options_);
    if (history.bounds) scheduler_->Restore(*history.bounds);
    for (const TaskDone& done : history.done) scheduler_->Restore(done);
  }
  // Chores keep their order only if this one thread sends them all.
  thread_ = std::thread([this, plan = setup.new_plan] {
    if (plan != nullptr) Adopt(plan);
    Run();
  });
}

JobSnapshot SchedulerThread::AskForSnapshot(bool detailed) {
  SnapshotWanted wanted = {.detailed = detailed};
  std::future<JobSnapshot> snapshot = wanted.snapshot.get_future();
  links_.inbox.Send(std::move(wanted));
  return snapshot.get();
}

void SchedulerThread::Stop() {
  if (!thread_.joinable()) return;
  links_.inbox.Send(StopScheduling());
  thread_.join();
}

void SchedulerThread::Run() {
  for (Seconds next_tick{}; !stopped_;) {
    if (Now() >= next_tick) {
      On(Tick());
      next_tick = Now() + kTickInterval;
    }
    if (!replies_.empty()) links_.send_replies(std::exchange(replies_, {}));
    for (Message& message : links_.inbox.Receive(kTickInterval)) {
      std::visit([this](auto& it) { On(std::move(it)); }, message);
    }
  }
}

void SchedulerThread::On(Event event) {
  if (!scheduler_) return;  // No worker has been told the epoch.
  Actions actions = scheduler_->Step(std::move(event), Now());
  std::ranges::move(actions.replies, std::back_inserter(replies_));
  for (Chore& chore : actions.chores) links_.chores.Send(std::move(chore));
}

void SchedulerThread::On(const Registering& worker) {
  const absl::Status admitted = Admit(worker);
  // Or the user may wait for workers that were turned away on another host.
  if (absl::IsFailedPrecondition(admitted) &&
      !std::exchange(refused_one_, true)) {
    links_.chores.Send(Warn{"refused a worker: " + MessageOf(admitted)});
  }
  replies_.emplace_back(admitted.ok() ? Registered{worker.call, plan_->job()}
                                      : Registered{worker.call, admitted});
}

void SchedulerThread::On(SnapshotWanted wanted) {
  wanted.snapshot.set_value(Snapshot(wanted.detailed));
}

void SchedulerThread::Adopt(std::shared_ptr<const Plan> plan) {
  plan_ = std::move(plan);
  scheduler_.emplace(plan_, options_);
  links_.chores.Send(plan_);
}

absl::Status SchedulerThread::Admit(const Registering& worker) {
  if (worker.job_id != request_.job().job_id()) {
    return absl::FailedPreconditionError("this worker belongs to another job");
  }
  if (request_.job().has_commands()) {
    if (!worker.plugin) return absl::OkStatus();
    return absl::FailedPreconditionError(
        "the job runs commands; start mrworker without a PLUGIN");
  }
  if (!worker.plugin || worker.plugin->content_hash().empty()) {
    return absl::FailedPreconditionError(
        "the job has no --mapper; start mrworker with a PLUGIN");
  }
  if (plan_ == nullptr) {
    absl::StatusOr<Plan> plan = MakePlan(request_, *worker.plugin);
    if (!plan.ok()) {
      On(Fail{plan.status()});
      return plan.status();
    }
    Adopt(std::make_shared<const Plan>(*std::move(plan)));
  }
  if (worker.plugin->content_hash() == plan_->program().content_hash()) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(fmt::format(
      "the job was started with the plugin {}, and this worker's {} differs",
      plan_->program().name(), worker.plugin->name()));
}

JobSnapshot SchedulerThread::Snapshot(bool detailed) {
  JobSnapshot snapshot =
      scheduler_ ? scheduler_->Snapshot(detailed) : JobSnapshot();
  snapshot.elapsed = Now().count();
  return snapshot;
}

// Time that this process spent suspended does not count, or every attempt would
// seem to have stalled when it wakes.
Seconds SchedulerThread::Now() {
  constexpr std::chrono::seconds kLongestNap(30);
  const Clock::time_point now = Clock::now();
  const Clock::duration nap = now - std::exchange(last_awake_, now);
  if (nap > kLongestNap) started_ += nap;
  return now - started_;
}

}  // namespace millrace
