// mrcoordinator: plans one job, hands its tasks to workers, and exits when it
// has ended.

#include "base/limits.h"
#include "base/log.h"
#include "base/start.h"
#include "coordinator/job_runner.h"
#include "rpc/listener.h"

namespace millrace {
namespace {

int Main(int argc, char** argv) {
  SpareAddressSpace();
  StartProgram("mrcoordinator");
  JobOptions options = {.expected_workers = UsableCores()};
  JobCommandLine command_line(
      {.program = "mrcoordinator",
       .description =
           "Plans one MapReduce job and hands its tasks to mrworker processes.",
       .examples = "  mrcoordinator -o counts books/*.txt &\n"
                   "  mrworker --job counts -j 4 wc\n"
                   "\n"
                   "  mrcoordinator --listen 0.0.0.0:0 -o /shared/out --mapper "
                   "./map.py \\\n"
                   "      --reducer sum /shared/logs --then sort &\n"
                   "  ssh node2 mrworker --job /shared/out -j 16",
       .names_first_plugin = false,
       .can_print = false},
      options);
  if (const auto exit = command_line.Parse(argc, argv)) return *exit;
  JobRunner().RunAndExit(options);
}

}  // namespace
}  // namespace millrace

int main(int argc, char** argv) { return millrace::Main(argc, argv); }
