// A worker process's time with one run of the coordinator: it asks for a task,
// runs it, reports, and asks again.

#ifndef MILLRACE_WORKER_SESSION_H_
#define MILLRACE_WORKER_SESSION_H_

#include <atomic>
#include <future>
#include <mutex>
#include <optional>
#include <string>

#include "engine/task/task_runner.h"
#include "worker/coordinator_client.h"
#include "worker/map_outputs.h"
#include "worker/shuffle_client.h"
#include "worker/worker_pool.h"

namespace millrace {

class Session {
 public:
  // All of the arguments must outlive it. There is a program for each step.
  Session(const WorkerOptions& options, const WorkerBriefing& briefing,
          CoordinatorClient& coordinator, const RegisterReply& registration,
          const Programs& programs);

  // Runs tasks until the job ends, or else says how the coordinator was lost.
  // If the user's code does not return soon after its attempt is cancelled,
  // this ends the process, for the supervisor to replace.
  absl::StatusOr<JobEnded> Run();

  // For a process that is about to exit; call them from another thread. Both
  // report on the running attempt, if there is one.
  void HandBack();
  void ReportCrash(const std::string& signal);

 private:
  // What the thread that runs an attempt shares with the one that watches it.
  struct Running {
    Progress progress;
    std::promise<void> returned;
    std::atomic<bool> reported = false;
  };

  // Empty when the lease has ended, or has said that the job has.
  std::optional<TaskMessage> Receive(
      Lease& lease,
      std::optional<std::chrono::milliseconds> patience = std::nullopt);
  absl::Status ServeLease(Lease& lease);
  absl::Status RunAttempt(const Task& task, MapOutputs& inputs, Lease& lease);
  bool HasOwnScratch() const { return !briefing_.server().empty(); }
  void SweepScratch(const Task& task);
  void Watch(const AttemptId& attempt, Lease& lease, Running& running);
  absl::Status ReportOutcome(TaskReport report);
  void ReportInterruption(const std::function<TaskOutcome()>& describe);
  void SetRunning(const Task* task);

  Places places_;
  const WorkerBriefing& briefing_;
  CoordinatorClient& coordinator_;
  const RegisterReply& registration_;
  const Programs& programs_;
  TaskRunner runner_;
  ShuffleClient shuffle_;
  std::optional<JobEnded> job_ended_;
  uint64_t swept_up_to_ = 0;  // See Task.oldest_needed_serial.

  std::mutex mutex_;
  const Task* running_task_ = nullptr;  // Guarded by `mutex_`.
};

}  // namespace millrace

#endif  // MILLRACE_WORKER_SESSION_H_
