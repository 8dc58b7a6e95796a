// One of a supervisor's children: it loads the user's code, and stays with its
// job through restarts of the coordinator.

#ifndef MILLRACE_WORKER_WORKER_PROCESS_H_
#define MILLRACE_WORKER_WORKER_PROCESS_H_

#include <chrono>

#include "base/supervisor.h"
#include "worker/worker_pool.h"

namespace millrace {

// How long a worker waits for a coordinator that it has not met yet, and for
// one that it has lost.
inline constexpr std::chrono::seconds kPatienceAtStart(5);
inline constexpr std::chrono::seconds kPatienceForRestart(60);

[[noreturn]] void RunWorkerProcess(const WorkerOptions& options,
                                   SupervisedChild& child);

}  // namespace millrace

#endif  // MILLRACE_WORKER_WORKER_PROCESS_H_
