// A coordinator that does what a test tells it to, and records what it hears.

#ifndef MILLRACE_TESTS_WORKER_SCRIPTED_COORDINATOR_H_
#define MILLRACE_TESTS_WORKER_SCRIPTED_COORDINATOR_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "proto/coordinator.pb.h"

namespace millrace {

// What is known of one attempt.
struct AttemptLog {
  bool started = false;
  bool lease_broken = false;
  std::vector<TaskProgress> progress;
  std::optional<TaskReport> result;
};

class ScriptedCoordinator {
 public:
  struct Options {
    std::string job_id = "job";
    uint64_t epoch = 1;
    std::string listen;
    std::string refusal;  // If not empty, the answer to every Register.
  };

  static std::unique_ptr<ScriptedCoordinator> Start(
      const std::string& output_dir, const Options& options);

  // As if it were killed: the address file stays.
  virtual ~ScriptedCoordinator() = default;

  // Queues a task for the next worker that asks, and returns its serial.
  virtual uint64_t Offer(Task task, const MapOutputPage& inputs = {}) = 0;
  virtual void Cancel(uint64_t serial) = 0;
  // Tells the workers that are asking for a task.
  virtual void EndJob(bool succeeded) = 0;

  virtual AttemptLog log(uint64_t serial) const = 0;
  virtual int registrations() const = 0;
};

}  // namespace millrace

#endif  // MILLRACE_TESTS_WORKER_SCRIPTED_COORDINATOR_H_
