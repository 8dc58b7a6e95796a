#include "coordinator/scheduler_thread.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "coordinator/setup/plan.h"
#include "coordinator/state/changes.h"
#include "program/forms.h"

namespace millrace {
namespace {

// Only timeouts wait for a tick; everything else happens as messages come.
constexpr std::chrono::milliseconds kTickInterval(50);

}  // namespace

SchedulerThread::SchedulerThread(const JobSetup& setup,
                                 const SchedulerOptions& options,
                                 Clock::time_point started, Links links)
    : request_(setup.request),
      programs_(setup.programs),
      options_(options),
      links_(std::move(links)),
      started_(started) {
  if (const JobHistory& history = setup.history; history.plan != nullptr) {
    plan_ = history.plan;
    scheduler_.emplace(plan_, options_);
    for (const JournalEntry& entry : history.entries)
      scheduler_->Restore(entry);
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
  planning_.Cancel();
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
  absl::Status admitted = CheckKind(worker);
  if (admitted.ok() && plan_ == nullptr) {
    awaiting_plan_.push_back(worker);
    if (planner_.joinable()) return;
    programs_[0] = ChooseForm(worker.plugin, request_.steps(0).spec());
    planner_ = std::jthread([this] {
      links_.inbox.Send(Planned{MakePlan(request_, programs_, &planning_)});
    });
    return;
  }
  if (admitted.ok() && !worker.plugin.empty())
    admitted = CheckPlugin(worker.plugin[0]);
  Answer(worker, admitted);
}

void SchedulerThread::On(Planned planned) {
  if (!planned.plan.ok()) {
    On(Fail{planned.plan.status()});
    for (const Registering& worker : awaiting_plan_)
      Answer(worker, planned.plan.status());
    return;
  }
  Adopt(std::make_shared<const Plan>(*std::move(planned.plan)));
  for (const Registering& worker : std::exchange(awaiting_plan_, {}))
    On(worker);
}

void SchedulerThread::Answer(const Registering& worker,
                             const absl::Status& admitted) {
  // Or the user may wait for workers that were turned away on another host.
  if (absl::IsFailedPrecondition(admitted) &&
      !std::exchange(refused_one_, true)) {
    links_.chores.Send(Warn{"refused a worker: " + MessageOf(admitted)});
  }
  replies_.emplace_back(admitted.ok() ? Registered{worker.call, plan_}
                                      : Registered{worker.call, admitted});
}

void SchedulerThread::On(SnapshotWanted wanted) {
  wanted.snapshot.set_value(Snapshot(wanted.detailed));
}

void SchedulerThread::Adopt(std::shared_ptr<const Plan> plan) {
  plan_ = std::move(plan);
  scheduler_.emplace(plan_, options_);
  links_.chores.Send(plan_);
  On(Tick());  // Plans the first pass.
}

absl::Status SchedulerThread::CheckKind(const Registering& worker) const {
  if (worker.job_id != JobIdOf(request_)) {
    return absl::FailedPreconditionError("this worker belongs to another job");
  }
  if (worker.release != MILLRACE_VERSION) {
    return absl::FailedPreconditionError(
        "this worker is not of the coordinator's release, " MILLRACE_VERSION);
  }
  if (!StartsWithPlugin(request_)) {
    if (worker.plugin.empty()) return absl::OkStatus();
    return absl::FailedPreconditionError(
        "the job runs commands or Python; start mrworker without a PLUGIN");
  }
  if (worker.plugin.empty() || worker.plugin[0].content_hash().empty()) {
    return absl::FailedPreconditionError(
        "the job has no --mapper; start mrworker with a PLUGIN");
  }
  return absl::OkStatus();
}

// A job may be resumed with a later build of a bundled app, but not with two.
absl::Status SchedulerThread::CheckPlugin(const ProgramIdentity& plugin) {
  if (plugin_hash_.empty() && MayCarryOn(plan_->steps(0).program(), plugin)) {
    plugin_hash_ = plugin.content_hash();
  }
  if (plugin.content_hash() == plugin_hash_) return absl::OkStatus();
  return absl::FailedPreconditionError(fmt::format(
      "the job was started with the plugin {}, and this worker's {} differs",
      plan_->steps(0).program().name(), plugin.name()));
}

JobSnapshot SchedulerThread::Snapshot(bool detailed) {
  JobSnapshot snapshot =
      scheduler_ ? scheduler_->Snapshot(detailed) : JobSnapshot();
  snapshot.idle_workers += awaiting_plan_.size();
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
