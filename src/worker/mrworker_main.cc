// mrworker: runs the tasks of one job on this host.

#include <fmt/core.h>

#include <csignal>
#include <filesystem>
#include <future>
#include <mutex>
#include <thread>

#include "base/log.h"
#include "base/start.h"
#include "base/stop_signal.h"
#include "base/supervisor.h"
#include "base/workspace.h"
#include "cli/options.h"
#include "rpc/address.h"
#include "rpc/listener.h"
#include "rpc/probe.h"
#include "store/job_lock.h"
#include "store/places.h"
#include "store/stored_file.h"
#include "worker/worker_pool.h"
#include "worker/worker_process.h"

namespace millrace {
namespace {

constexpr std::chrono::milliseconds kProbeInterval(5);

// The first reason to exit, from whichever thread has one.
class Ending {
 public:
  void Report(const absl::Status& status) {
    std::call_once(once_, [&] {
      if (!status.ok()) LogError(MessageOf(status));
      promise_.set_value(status.ok() ? 0 : kExitFailure);
    });
  }
  void Interrupt(int signal) {
    std::call_once(once_, [&] { promise_.set_value(128 + signal); });
  }

  bool has_come() const {
    return exit_status_.wait_for(std::chrono::seconds(0)) ==
           std::future_status::ready;
  }
  int AwaitExitStatus() { return exit_status_.get(); }

 private:
  std::once_flag once_;
  std::promise<int> promise_;
  std::future<int> exit_status_ = promise_.get_future();
};

absl::Status AwaitCoordinator(const Places& places,
                              const std::function<bool()>& is_too_late) {
  auto deadline = std::chrono::steady_clock::now() + kPatienceAtStart;
  while (true) {
    absl::Status status = ProbeCoordinator(places);
    if (!absl::IsNotFound(status) && !absl::IsUnavailable(status)) {
      return status;
    }
    if (JobLock::IsHeldToPlan(places)) {
      deadline = std::chrono::steady_clock::now() + kPatienceAtStart;
    }
    if (is_too_late() || std::chrono::steady_clock::now() > deadline) {
      const std::string reason =
          absl::IsNotFound(status) ? "it is missing" : MessageOf(status);
      return absl::NotFoundError(fmt::format(
          "found no coordinator in {} s through {}: {}. Start mrcoordinator, "
          "or name its output folder with --job",
          kPatienceAtStart.count(), AddressPath(places), reason));
    }
    std::this_thread::sleep_for(kProbeInterval);
  }
}

std::optional<int64_t> TimeOfSuccess(const Places& places) {
  const absl::StatusOr<FileStamp> stamp = StampOf(places.success_mark());
  return stamp.ok() ? std::optional(stamp->modified_ns()) : std::nullopt;
}

int Work(const WorkerOptions& options, Ending& ending) {
  // Other workers can finish a short job before this one has had time to join.
  const auto missed_job = [&, before = TimeOfSuccess(options.places)] {
    const auto now = TimeOfSuccess(options.places);
    return now && now != before;
  };
  OnStopSignal({SIGTERM, SIGINT, SIGHUP},
               [&ending](int signal) { ending.Interrupt(signal); });
  const absl::StatusOr<std::unique_ptr<WorkerPool>> pool = WorkerPool::Start(
      options, [&ending](const absl::Status& end) { ending.Report(end); });
  absl::Status joined = pool.status();
  if (!options.scratch_dir.empty()) InitRpc();  // For the shuffle server.
  if (joined.ok()) {
    joined = AwaitCoordinator(
        options.places, [&] { return ending.has_come() || missed_job(); });
  }
  if (joined.ok()) joined = (*pool)->Release();
  if (!joined.ok()) ending.Report(missed_job() ? absl::OkStatus() : joined);

  const int exit_status = ending.AwaitExitStatus();
  if (pool.ok()) (*pool)->Leave();
  return exit_status;
}

int Main(int argc, char** argv) {
  if (const auto status = RunIfWorkerChild(argc, argv)) return *status;
  StartProgram("mrworker");
  std::signal(SIGPIPE, SIG_IGN);

  WorkerOptions options;
  CommandLine command_line(
      "mrworker", "Runs the tasks of a job that mrcoordinator has started.",
      "  mrworker wc\n"
      "  mrworker -j 16 --job /shared/out --scratch /tmp ./sessions.so");
  command_line.Text("PLUGIN", "",
                    "A .so file or a bundled app; none for a job of commands",
                    options.plugin);
  AddProcessesOption(command_line, options.processes);
  AddMemoryOption(command_line, Workspace::kSmallest, options.memory);
  std::string output_dir = ".";
  command_line.Text("--job", "DIR", "The job's output folder (default .)",
                    output_dir);
  AddScratchOption(command_line, options.scratch_dir);
  if (const auto status = command_line.Parse(argc, argv)) return *status;
  options.places = Places(output_dir);

  FitToMachine({command_line}, options.processes, options.memory);
  Ending ending;  // A signal may use it until the very end.
  ExitNow(Work(options, ending));
}

}  // namespace
}  // namespace millrace

int main(int argc, char** argv) { return millrace::Main(argc, argv); }
