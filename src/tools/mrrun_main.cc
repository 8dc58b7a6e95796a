// mrrun: a whole job on this machine, with a coordinator and its workers.

#include <memory>

#include "base/limits.h"
#include "base/log.h"
#include "base/workspace.h"
#include "cli/options.h"
#include "coordinator/job_runner.h"
#include "program/plugin/plugin.h"
#include "rpc/listener.h"
#include "worker/worker_pool.h"

namespace millrace {
namespace {

absl::Status CheckOptions(JobOptions& options, WorkerOptions& workers) {
  if (options.job.commands().mapper().empty()) {
    if (workers.plugin.empty()) {
      return absl::InvalidArgumentError(
          "give a PLUGIN, such as wc, or --mapper");
    }
  } else if (!workers.plugin.empty()) {
    std::vector<std::string>& inputs = options.inputs.inputs;
    inputs.insert(inputs.begin(), std::exchange(workers.plugin, {}));
  }
  return CheckJobOptions(options);
}

// Returns only if the job cannot be started.
absl::Status RunJob(JobOptions& options, const WorkerOptions& worker_options) {
  const JobRunner runner;
  // First, so that the workers start up while we do.
  MR_ASSIGN_OR_RETURN(
      std::unique_ptr<WorkerPool> pool,
      WorkerPool::Start(worker_options, [&runner](absl::Status status) {
        if (!status.ok()) runner.Abort(std::move(status));
      }));
  if (!options.program) {
    MR_ASSIGN_OR_RETURN(const auto plugin, LoadPlugin(worker_options.plugin));
    options.program = plugin->identity();
  }
  InitRpc();
  const OwnWorkers workers = {.release = [&pool] { return pool->Release(); },
                              .kill = [&pool] { pool.reset(); }};
  runner.RunAndExit(options, &workers);
}

int Main(int argc, char** argv) {
  InitLog("mrrun");
  JobOptions options;
  WorkerOptions workers = {.processes = UsableCores()};
  CommandLine command_line(
      "mrrun", "Runs a MapReduce job on this machine.",
      "  mrrun wc books/*.txt\n"
      "  mrrun -o errors -D pattern='ERROR|FATAL' grep logs/\n"
      "  mrrun -o out ./my_plugin.so data.txt.gz\n"
      "  mrrun -o out --mapper 'python3 map.py' --reducer sum logs/");
  command_line.Text(
      "PLUGIN", "",
      "A .so file, or a bundled app such as wc; none with --mapper",
      workers.plugin);
  AddProcessesOption(command_line, workers.processes);
  AddMemoryOption(command_line, Workspace::kSmallest, workers.memory);
  AddJobOptions(command_line, options);
  if (const auto exit = ParseJobOptions(command_line, argc, argv, options, [&] {
        return CheckOptions(options, workers);
      })) {
    return *exit;
  }
  FitToMachine(command_line, workers.processes, workers.memory);
  workers.output_dir = options.output_dir;
  options.expected_workers = workers.processes;

  const absl::Status error = RunJob(options, workers);
  ReportFailedStart(options, error);
  LogError(MessageOf(error));
  return kExitFailure;
}

}  // namespace
}  // namespace millrace

int main(int argc, char** argv) {
  if (const auto exit = millrace::RunIfWorkerChild(argc, argv)) return *exit;
  return millrace::Main(argc, argv);
}
