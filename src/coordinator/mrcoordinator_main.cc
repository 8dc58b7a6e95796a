// mrcoordinator: plans one job, hands its tasks to workers, and exits when it
// has ended.

#include "base/limits.h"
#include "base/log.h"
#include "coordinator/job_runner.h"
#include "rpc/listener.h"

namespace millrace {
namespace {

int Main(int argc, char** argv) {
  SpareAddressSpace();
  InitLog("mrcoordinator");
  JobOptions options = {.expected_workers = UsableCores()};
  CommandLine command_line(
      "mrcoordinator",
      "Plans one MapReduce job and hands its tasks to mrworker processes.",
      "  mrcoordinator -o counts books/*.txt &\n"
      "  mrworker --job counts -j 4 wc\n"
      "\n"
      "  mrcoordinator --listen 0.0.0.0:0 -o /shared/out --mapper ./map.py \\\n"
      "      --reducer sum /shared/logs &\n"
      "  ssh node2 mrworker --job /shared/out -j 16");
  AddJobOptions(command_line, options);
  if (const auto exit = ParseJobOptions(command_line, argc, argv, options, [&] {
        return CheckJobOptions(options);
      })) {
    return *exit;
  }
  InitRpc();
  JobRunner().RunAndExit(options);
}

}  // namespace
}  // namespace millrace

int main(int argc, char** argv) { return millrace::Main(argc, argv); }
