#include "worker/worker_pool.h"

#include <atomic>
#include <cerrno>
#include <filesystem>

#include "base/log.h"
#include "base/start.h"
#include "base/supervisor.h"
#include "rpc/address.h"
#include "worker/scratch.h"
#include "worker/worker_process.h"

namespace millrace {
namespace {

constexpr std::chrono::milliseconds kTimeToHandBack(500);

// What a child needs of the options, as its arguments, and back.
std::vector<std::string> ToArguments(const WorkerOptions& options) {
  return {options.places.result(), std::to_string(options.memory),
          options.plugin};
}

WorkerOptions FromArguments(const std::vector<std::string>& arguments) {
  return {.places = Places(arguments.at(0)),
          .plugin = arguments.at(2),
          .memory = std::stoull(arguments.at(1))};
}

// The user's code may change the working directory.
absl::Status MakeAbsolute(std::string& path) {
  if (path.empty()) return absl::OkStatus();
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(path, error);
  if (error) {
    errno = error.value();
    return ErrnoError("find", path);
  }
  path = absolute.filename() == "." ? absolute.parent_path() : absolute;
  return absl::OkStatus();
}

class SupervisedPool : public WorkerPool {
 public:
  SupervisedPool(const WorkerOptions& options,
                 std::function<void(absl::Status)> on_end)
      : options_(options) {
    supervisor_.emplace(
        Supervisor::Options{.processes = options.processes,
                            .arguments = ToArguments(options),
                            .name = options.plugin.empty()
                                        ? "a worker"
                                        : "a worker for " + options.plugin},
        [this, on_end = std::move(on_end)](const absl::Status& status) {
          job_succeeded_ = status.ok();
          on_end(status);
        });
  }

  ~SupervisedPool() override {
    supervisor_.reset();  // Nothing may still be writing to the scratch folder.
    if (scratch_ && job_succeeded_) scratch_->RemoveWholeJob();
  }

  absl::Status Release() override {
    WorkerBriefing briefing;
    MR_ASSIGN_OR_RETURN(*briefing.mutable_job(), ReadAddress(options_.places));
    if (!options_.scratch_dir.empty()) {
      MR_ASSIGN_OR_RETURN(scratch_,
                          Scratch::Create(options_.scratch_dir, options_.places,
                                          briefing.job()));
      briefing.set_server(scratch_->server());
      briefing.set_scratch_prefix(scratch_->prefix());
    }
    supervisor_->Brief(briefing.SerializeAsString());
    return absl::OkStatus();
  }

  void Kill(bool keep_scratch) override {
    supervisor_.reset();
    if (!scratch_) return;
    keep_scratch ? scratch_->Keep() : scratch_->RemoveWholeJob();
    scratch_.reset();
  }

  void Leave() override { supervisor_->Terminate(kTimeToHandBack); }

 private:
  const WorkerOptions options_;
  std::atomic<bool> job_succeeded_ = false;
  std::unique_ptr<Scratch> scratch_;
  std::optional<Supervisor> supervisor_;
};

}  // namespace

std::optional<int> RunIfWorkerChild(int argc, char** argv) {
  std::optional<SupervisedChild> child = SupervisedChild::Attach(argc, argv);
  if (!child) return std::nullopt;
  StartProgram(program_invocation_short_name);
  RunWorkerProcess(FromArguments(child->arguments()), *child);
}

absl::StatusOr<std::unique_ptr<WorkerPool>> WorkerPool::Start(
    const WorkerOptions& options, std::function<void(absl::Status)> on_end) {
  WorkerOptions absolute = options;
  std::string output_dir = options.places.result();
  MR_RETURN_IF_ERROR(MakeAbsolute(output_dir));
  absolute.places = Places(output_dir);
  MR_RETURN_IF_ERROR(MakeAbsolute(absolute.scratch_dir));
  return std::make_unique<SupervisedPool>(absolute, std::move(on_end));
}

}  // namespace millrace
