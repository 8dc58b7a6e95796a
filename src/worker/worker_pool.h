// The worker processes of one host, as mrworker and mrrun start them.

#ifndef MILLRACE_WORKER_WORKER_POOL_H_
#define MILLRACE_WORKER_WORKER_POOL_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/status.h"
#include "store/places.h"

namespace millrace {

struct WorkerOptions {
  Places places;
  std::string plugin;  // Empty: run the job's commands.
  int processes = 1;
  uint64_t memory = 512 << 20;  // For each process.
  std::string scratch_dir;      // Empty: the job's folder.
};

// Children are this same executable, started again. Call this first in main:
// in a child it runs tasks until the job ends, and returns the exit status.
std::optional<int> RunIfWorkerChild(int argc, char** argv);

class WorkerPool {
 public:
  // Starts the children, which load the plugin and then wait for Release, so
  // that their start-up overlaps the caller's. Calls `on_end`, on another
  // thread, when the job is over or they cannot be kept running; it gives OK
  // only if the job succeeded.
  static absl::StatusOr<std::unique_ptr<WorkerPool>> Start(
      const WorkerOptions& options, std::function<void(absl::Status)> on_end);

  // Kills and reaps the children that are left, at once and silently.
  virtual ~WorkerPool() = default;

  // Lets the children join the job whose address file is now published.
  virtual absl::Status Release() = 0;

  // For the job's own program, which knows whether it can be resumed. Kills the
  // children, and either leaves all of the job's scratch or removes it.
  virtual void Kill(bool keep_scratch) = 0;

  // Has the children hand their tasks back and exit, and waits a moment for it.
  virtual void Leave() = 0;
};

}  // namespace millrace

#endif  // MILLRACE_WORKER_WORKER_POOL_H_
