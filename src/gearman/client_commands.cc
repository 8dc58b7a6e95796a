// mrgearman work and mrgearman submit: the commands that connect to a server.

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <memory>

#include "base/stop_signal.h"
#include "cli/options.h"
#include "gearman/client/client.h"
#include "gearman/commands.h"
#include "gearman/worker/plugin_worker.h"

namespace millrace::gearman {
namespace {

void AddServerOption(CommandLine& options, Endpoint& server) {
  options.Option("--server", "HOST:PORT", "Default: localhost:4730",
                 [&server](const std::string& text) {
                   MR_ASSIGN_OR_RETURN(server,
                                       HostPort::Parse(text, "", kDefaultPort));
                   return absl::OkStatus();
                 });
}

struct WorkFlags {
  PluginWorker::Options worker;
  std::string plugin;
  StepSpec job;
  int processes = 1;
  uint64_t memory = 512 << 20;
};

// Returns only if it cannot start.
absl::Status WorkAsChild(WorkFlags& flags, SupervisedChild& child) {
  MR_RETURN_IF_ERROR(CompleteStepSpec(flags.job));
  MR_ASSIGN_OR_RETURN(
      const auto runner,
      PayloadRunner::Create(flags.plugin, flags.job, flags.memory));
  child.Ready();
  PluginWorker(flags.worker, *runner).Run();
}

absl::Status Supervise(int processes, std::vector<std::string> arguments) {
  // The children die with this process, and the server requeues their jobs.
  OnStopSignal({SIGINT, SIGTERM}, [](int) { ExitNow(0); });
  std::promise<absl::Status> end;
  const Supervisor supervisor(
      {processes, std::move(arguments)},
      [&](absl::Status status) { end.set_value(std::move(status)); });
  return end.get_future().get();
}

struct SubmitFlags {
  Endpoint server = {.port = kDefaultPort};
  std::string function;
  std::string file = "-";
  std::string reducer;
  std::string unique;
  bool background = false;
};

absl::StatusOr<std::string> ReadPayload(const std::string& path) {
  constexpr size_t kStep = 1 << 16;
  File file(dup(STDIN_FILENO), "standard input");
  if (path != "-") {
    MR_ASSIGN_OR_RETURN(file, File::Open(path, O_RDONLY));
  }
  const uint64_t expected = file.Size().value_or(0);  // 0 for a pipe.
  std::string payload;
  payload.reserve(expected <= kLargestPacket ? expected + kStep : 0);
  while (std::max(expected, payload.size()) <= kLargestPacket) {
    const size_t size = payload.size();
    payload.resize(size + kStep);
    MR_ASSIGN_OR_RETURN(const size_t count, file.Read(&payload[size], kStep));
    payload.resize(size + count);
    if (count < kStep) return payload;
  }
  return absl::InvalidArgumentError(
      file.name() + " is over 1 GB, too large for one packet; try mrrun");
}

absl::Status SubmitAndPrint(const SubmitFlags& flags) {
  MR_ASSIGN_OR_RETURN(const std::string payload, ReadPayload(flags.file));
  const Submission job = {flags.function, flags.unique, flags.reducer, payload};
  MR_ASSIGN_OR_RETURN(const std::string result,
                      SubmitJob(flags.server, job, flags.background));
  File out(STDOUT_FILENO, "standard output");
  MR_RETURN_IF_ERROR(out.Write(result));
  return out.Close();
}

}  // namespace

Command AddWorkCommand(CommandLine& program, std::vector<std::string> arguments,
                       SupervisedChild* child) {
  const auto flags = std::make_shared<WorkFlags>();
  CommandLine options = program.Subcommand(
      "work", "Serve a plugin as the functions NAME and NAME.reduce.",
      "  mrgearman work wc\n"
      "  mrgearman work --server jobs.internal:4730 -j 8 ./sessions.so");
  options.Text("PLUGIN", "", "A .so file or a bundled app", flags->plugin);
  options.Require("PLUGIN");
  AddServerOption(options, flags->worker.server);
  options.Text("--name", "NAME", "Default: the plugin's file name, without .so",
               flags->worker.name);
  options.Duration("--reducer-timeout",
                   "Fail a job whose reducer has no worker (default: 60s)",
                   flags->worker.reducer_timeout);
  AddProcessesOption(options, flags->processes);
  AddMemoryOption(options, Workspace::kSmallest, flags->memory);
  AddSettingOptions(options, flags->job);
  AddRecordOptions(options, flags->job);
  return {options, [options, flags, arguments = std::move(arguments), child] {
            FitToMachine({options}, flags->processes, flags->memory);
            if (child != nullptr) child->Finish(WorkAsChild(*flags, *child));
            return Supervise(flags->processes, arguments);
          }};
}

Command AddSubmitCommand(CommandLine& program) {
  const auto flags = std::make_shared<SubmitFlags>();
  CommandLine options = program.Subcommand(
      "submit", "Submit one job and print its result.",
      "  mrgearman submit wc book.txt\n"
      "  mrgearman submit --reducer wc.reduce wc < book.txt");
  options.Text("FUNCTION", "", "The function to run", flags->function);
  options.Require("FUNCTION");
  options.Text("FILE", "", "The payload (default: standard input)",
               flags->file);
  AddServerOption(options, flags->server);
  options.Text("--reducer", "NAME", "Make it a reduce job with this reducer",
               flags->reducer);
  options.Text("--unique", "KEY", "Join an unfinished job that has this key",
               flags->unique);
  options.Flag("--background", "Print the job's handle, and do not wait",
               flags->background);
  return {options, [flags] { return SubmitAndPrint(*flags); }};
}

}  // namespace millrace::gearman
