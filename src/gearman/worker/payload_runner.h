// Runs a plugin on payloads in memory, through the engine.

#ifndef MILLRACE_GEARMAN_WORKER_PAYLOAD_RUNNER_H_
#define MILLRACE_GEARMAN_WORKER_PAYLOAD_RUNNER_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/workspace.h"
#include "engine/task/local_task.h"
#include "program/program.h"

namespace millrace::gearman {

// kAborted if no server would take a result this large.
absl::Status CheckResultSize(size_t bytes);

class PayloadRunner {
 public:
  using GroupUser = std::function<absl::StatusOr<std::string>(GroupSource&)>;

  // Refuses a plugin that cannot make a result from one payload.
  static absl::StatusOr<std::unique_ptr<PayloadRunner>> Create(
      const std::string& plugin, StepSpec spec, size_t memory);

  const std::string& plugin_name() const { return program_->identity().name(); }

  // Returns what `use` makes of the map output. `use` may call the Reduces.
  absl::StatusOr<std::string> Map(std::string_view payload,
                                  const GroupUser& use);
  absl::StatusOr<std::string> Reduce(GroupSource& groups);
  // For a payload as in sub_job_payload.h.
  absl::StatusOr<std::string> ReduceLines(std::string_view payload);

 private:
  PayloadRunner(std::unique_ptr<Program> program, StepSpec spec, size_t memory);

  const std::unique_ptr<Program> program_;
  const StepSpec spec_;
  const Task map_task_;
  const Task reduce_task_ = ReduceTask();
  Progress progress_;
  TaskContext context_ = {spec_, map_task_, progress_};  // For sorting.
  TaskRunner runner_{Workspace::kSmallest};
  Workspace workspace_;
  const std::string spill_dir_;
};

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_WORKER_PAYLOAD_RUNNER_H_
