// The one thread that owns the scheduler. It admits workers, turns messages and
// the clock into steps, and passes the actions on.

#ifndef MILLRACE_COORDINATOR_SCHEDULER_THREAD_H_
#define MILLRACE_COORDINATOR_SCHEDULER_THREAD_H_

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "base/progress.h"
#include "coordinator/messages.h"
#include "coordinator/schedule/scheduler.h"
#include "coordinator/setup/job_setup.h"

namespace millrace {

class SchedulerThread {
 public:
  using Clock = std::chrono::steady_clock;

  struct Links {
    Inbox& inbox;
    Channel<Chore>& chores;
    std::function<void(std::vector<Reply>)> send_replies;
  };

  // `setup.request` must outlive it.
  SchedulerThread(const JobSetup& setup, const SchedulerOptions& options,
                  Clock::time_point started, Links links);
  ~SchedulerThread() { Stop(); }

  // From any other thread, until Stop.
  JobSnapshot AskForSnapshot(bool detailed);

  void Stop();
  // After Stop.
  JobSnapshot LastSnapshot() { return Snapshot(/*detailed=*/true); }

 private:
  void Run();
  void On(Event event);
  void On(const Registering& worker);
  void On(Planned planned);
  void On(SnapshotWanted wanted);
  void On(Fail fail) { links_.chores.Send(std::move(fail)); }
  void On(StopScheduling /*stop*/) { stopped_ = true; }

  void Adopt(std::shared_ptr<const Plan> plan);
  absl::Status CheckKind(const Registering& worker) const;
  absl::Status CheckPlugin(const ProgramIdentity& plugin);
  void Answer(const Registering& worker, const absl::Status& admitted);
  JobSnapshot Snapshot(bool detailed);
  Seconds Now();

  const JobRequest& request_;
  StepPrograms programs_;  // For the planner.
  const SchedulerOptions options_;
  const Links links_;
  Clock::time_point started_;
  Clock::time_point last_awake_ = Clock::now();
  std::shared_ptr<const Plan> plan_;
  std::optional<Scheduler> scheduler_;  // Once there is a plan.
  std::string plugin_hash_;             // That of every worker of this run.
  // Planning may read the input, so it has a thread of its own.
  std::vector<Registering> awaiting_plan_;
  Progress planning_;
  std::jthread planner_;
  std::vector<Reply> replies_;
  bool refused_one_ = false;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SCHEDULER_THREAD_H_
