// mrrun: a whole job on this machine, with a coordinator and its workers.

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/environment.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/start.h"
#include "base/workspace.h"
#include "cli/options.h"
#include "coordinator/job_runner.h"
#include "coordinator/setup/output_options.h"
#include "rpc/listener.h"
#include "tools/python_call.h"
#include "worker/worker_pool.h"

namespace millrace {
namespace {

// Returns only if the job cannot be started.
absl::Status RunJob(JobOptions& options, WorkerOptions worker_options,
                    File result) {
  std::optional<PrintedOutput> printed;
  if (IsPrinted(options)) {
    const std::string& scratch = worker_options.scratch_dir;
    MR_ASSIGN_OR_RETURN(
        printed,
        PrintedOutput::Create(scratch.empty() ? TemporaryFolder() : scratch,
                              std::move(result)));
    options.output_dir = printed->folder();
    worker_options.scratch_dir.clear();
  }
  worker_options.places = Places(options.output_dir);
  const JobRunner runner;
  // First, so that the workers start up while we do.
  MR_ASSIGN_OR_RETURN(
      std::unique_ptr<WorkerPool> pool,
      WorkerPool::Start(worker_options, [&runner](absl::Status status) {
        if (!status.ok()) runner.Abort(std::move(status));
      }));
  const OwnWorkers workers = {
      .release = [&pool] { return pool->Release(); },
      .kill =
          [&pool](bool resumable) { pool->Kill(/*keep_scratch=*/resumable); }};
  runner.RunAndExit(options, &workers, printed ? &*printed : nullptr);
}

int Main(int argc, char** argv) {
  StartProgram("mrrun");
  absl::StatusOr<PythonCall> call = PythonCall::Take(argc, argv);
  if (!call.ok()) {
    LogError(MessageOf(call.status()));
    return kExitUsage;
  }
  JobOptions options;
  options.python_code = std::move(call->code);
  WorkerOptions workers = {.processes = UsableCores()};
  JobCommandLine command_line(
      {.program = "mrrun",
       .description = "Runs a MapReduce job on this machine.",
       .examples =
           "  mrrun wc books/*.txt\n"
           "  mrrun -o errors -D pattern='ERROR|FATAL' grep logs/\n"
           "  mrrun -o - group -D by=path -D compute=count,mean:ms events.csv\n"
           "  mrrun group --help\n"
           "  mrrun -o out ./my_plugin.so data.txt.gz\n"
           "  mrrun -o out --mapper 'python3 map.py' --reducer sum logs/\n"
           "  mrrun -o out -D pattern=ERROR grep logs/ --then wc --then sort",
       .add_own_options =
           [&workers](CommandLine& part) {
             AddProcessesOption(part, workers.processes);
             AddMemoryOption(part, Workspace::kSmallest, workers.memory);
             AddScratchOption(part, workers.scratch_dir);
           }},
      options);
  const std::vector<const char*> arguments = call->Arguments();
  if (const auto exit = command_line.Parse(static_cast<int>(arguments.size()),
                                           arguments.data()))
    return *exit;
  FitToMachine(command_line.parts(), workers.processes, workers.memory);
  workers.plugin = options.steps[0].plugin;
  options.expected_workers = workers.processes;

  const absl::Status error = RunJob(options, workers, std::move(call->result));
  ReportFailedStart(options, error);
  RemoveStandIn(options);
  LogError(MessageOf(error));
  return kExitFailure;
}

}  // namespace
}  // namespace millrace

int main(int argc, char** argv) {
  if (const auto exit = millrace::RunIfWorkerChild(argc, argv)) return *exit;
  return millrace::Main(argc, argv);
}
