// mrgearman serve: gearmand's flags, and the chores of a daemon.

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "base/log.h"
#include "gearman/commands.h"
#include "gearman/protocol/protocol.h"
#include "gearman/server/server.h"

namespace millrace::gearman {
namespace {

struct ServeFlags {
  ServerOptions server;
  std::string address;
  int port = kDefaultPort;
  std::string state_dir;
  bool in_memory = false;
  std::string log_file = "stderr";
  std::string pid_file;
  bool daemon = false;
};

absl::StatusOr<std::string> DefaultStateFolder(uint16_t port) {
  const std::string leaf = fmt::format("/millrace/gearman-{}", port);
  const char* state = std::getenv("XDG_STATE_HOME");
  if (state != nullptr && state[0] == '/') return state + leaf;
  const char* home = std::getenv("HOME");
  if (home != nullptr && home[0] == '/') return home + ("/.local/state" + leaf);
  return absl::InvalidArgumentError(
      "HOME is not set, so give --state DIR or --in-memory");
}

absl::Status Redirect(int fd, const std::string& path, int flags) {
  MR_ASSIGN_OR_RETURN(const File file, File::Open(path, flags));
  dup2(file.fd(), fd);
  return absl::OkStatus();
}

// Errors until now have gone to whoever started the server.
absl::Status SettleIn(const ServeFlags& flags) {
  File pid_file;
  if (!flags.pid_file.empty()) {
    MR_ASSIGN_OR_RETURN(
        pid_file, File::Open(flags.pid_file, O_WRONLY | O_CREAT | O_TRUNC));
  }
  const bool to_stderr = flags.log_file == "stderr";
  if (!to_stderr || flags.daemon) {
    const bool nowhere = to_stderr || flags.log_file == "none";
    MR_RETURN_IF_ERROR(Redirect(STDERR_FILENO,
                                nowhere ? "/dev/null" : flags.log_file,
                                O_WRONLY | O_CREAT | O_APPEND));
  }

  const pid_t server = flags.daemon ? fork() : getpid();
  if (server < 0) return ErrnoError("start", "a daemon");
  if (server == 0) {
    setsid();
    MR_RETURN_IF_ERROR(Redirect(STDIN_FILENO, "/dev/null", O_RDONLY));
    return Redirect(STDOUT_FILENO, "/dev/null", O_WRONLY);
  }
  if (pid_file.is_open()) {
    MR_RETURN_IF_ERROR(pid_file.Write(fmt::format("{}\n", server)));
  }
  if (flags.daemon) ExitNow(0);
  return absl::OkStatus();
}

absl::Status RunServer(ServeFlags& flags) {
  MR_ASSIGN_OR_RETURN(
      Listeners listeners,
      Listen({flags.address, static_cast<uint16_t>(flags.port)}));
  if (!flags.state_dir.empty()) {
    flags.server.state_dir = flags.state_dir;
  } else if (!flags.in_memory) {
    MR_ASSIGN_OR_RETURN(flags.server.state_dir,
                        DefaultStateFolder(listeners.port));
  }
  std::string greeting = "listening on ";
  for (const File& socket : listeners.sockets) greeting += socket.name() + ", ";
  greeting += "background jobs in " + flags.server.state_dir.value_or("memory");

  bool owns_pid_file = false;
  const absl::Cleanup remove_pid_file = [&] {
    if (owns_pid_file) unlink(flags.pid_file.c_str());
  };
  return Serve(flags.server, std::move(listeners), [&] {
    MR_RETURN_IF_ERROR(SettleIn(flags));
    std::error_code ignored;
    owns_pid_file = std::filesystem::is_regular_file(flags.pid_file, ignored);
    LogInfo(greeting);
    return absl::OkStatus();
  });
}

absl::Status ReadVerbosity(const std::string& text, std::string& level) {
  constexpr std::array<std::string_view, 8> kLevels = {
      "FATAL",   "ALERT",  "CRITICAL", "ERROR",
      "WARNING", "NOTICE", "INFO",     "DEBUG"};
  level = absl::AsciiStrToUpper(text);
  if (std::ranges::count(kLevels, level) > 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "expected ERROR, WARNING, INFO or DEBUG, not " + Quoted(text));
}

}  // namespace

Command AddServeCommand(CommandLine& program) {
  const auto flags = std::make_shared<ServeFlags>();
  ServerOptions& server = flags->server;
  CommandLine options = program.Subcommand(
      "serve", "Run a job server for any Gearman client and worker.",
      "  mrgearman serve\n"
      "  mrgearman serve -L 10.0.0.5 -p 4730 --state /var/lib/mrgearman");
  options.Text("-L,--listen", "ADDRESS",
               "Default: loopback, as the protocol has no authentication",
               flags->address);
  options.Number("-p,--port", "Default: 4730; 0 picks a free one", 0,
                 UINT16_MAX, flags->port);
  options.Text("--state", "DIR",
               "Where background jobs are kept (default: "
               "~/.local/state/millrace/gearman-PORT)",
               flags->state_dir);
  options.Flag("--in-memory", "Lose background jobs when the server stops",
               flags->in_memory);
  options.Option("--max-packet", "SIZE", "Refuse a larger one (default: 64M)",
                 [&server](const std::string& text) {
                   MR_ASSIGN_OR_RETURN(server.max_packet, ParseSize(text));
                   return server.max_packet >= 1024 &&
                                  server.max_packet <= kLargestPacket
                              ? absl::OkStatus()
                              : absl::InvalidArgumentError("expected 1K to 1G");
                 });
  options.Duration("--stall-timeout",
                   "Drop a connection that stops in mid-packet (default: 30s)",
                   server.stall_timeout);

  options.Heading("As in gearmand");
  options.Number("-j,--job-retries",
                 "Fail a job that loses this many workers (default: 25; 0: "
                 "never)",
                 0, INT32_MAX, server.tries);
  options.Flag("--exceptions", "Send WORK_EXCEPTION to every client",
               server.exceptions);
  options.Flag("-R,--round-robin", "Give each worker its functions in turn",
               server.round_robin);
  options.Text("-l,--log-file", "FILE", "Or stderr (default), or none",
               flags->log_file);
  options.Text("-P,--pid-file", "FILE", "Write the process id here",
               flags->pid_file);
  options.Flag("-d,--daemon", "Go to the background once listening",
               flags->daemon);
  options.Option("--verbose", "LEVEL", "INFO and DEBUG log each connection",
                 [&server](const std::string& text) {
                   return ReadVerbosity(text, server.verbose);
                 });
  for (const char* unneeded : {"-t,--threads", "-b,--backlog"}) {
    options.Option(unneeded, "N", "Ignored",
                   [](const std::string&) { return absl::OkStatus(); });
  }
  return {
      options, [flags, options] {
        if (flags->in_memory && !flags->state_dir.empty()) {
          ExitNow(options.UsageError("give --state or --in-memory, not both"));
        }
        return RunServer(*flags);
      }};
}

}  // namespace millrace::gearman
