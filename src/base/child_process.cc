#include "base/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <vector>

#include "absl/cleanup/cleanup.h"

namespace millrace {
namespace {

constexpr int kPipeBytes = 512 << 10;

std::vector<std::string> EnvironmentWith(
    const ChildProcess::Variables& variables) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!variables.contains(std::string(text.substr(0, text.find('='))))) {
      entries.emplace_back(text);
    }
  }
  for (const auto& [name, value] : variables) {
    entries.emplace_back(name).append("=").append(value);
  }
  return entries;
}

std::vector<char*> PointersTo(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// The result of a read or write that does not block.
absl::StatusOr<size_t> Transferred(ssize_t count) {
  if (count >= 0) return count;
  if (errno == EAGAIN || errno == EINTR) return 0;
  return ErrnoError("use", "a command's pipe");
}

// Closes `pipe` at its end.
absl::StatusOr<size_t> ReadSome(File& pipe, std::span<char> buffer) {
  if (!pipe.is_open()) return 0;
  const ssize_t count = read(pipe.fd(), buffer.data(), buffer.size());
  if (count == 0) pipe = {};
  return Transferred(count);
}

}  // namespace

absl::Status ChildProcess::Pipe::Open() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoError("make", "a pipe");
  read_end = File(ends[0], "a pipe");
  write_end = File(ends[1], "a pipe");
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<ChildProcess>> ChildProcess::Start(
    const std::string& command, const std::string& dir,
    const Variables& variables) {
  std::unique_ptr<ChildProcess> child(new ChildProcess);
  for (Pipe* pipe : {&child->input_, &child->output_, &child->errors_,
                     &child->reports_, &child->lifeline_}) {
    MR_RETURN_IF_ERROR(pipe->Open());
  }
  for (const Pipe* pipe : {&child->input_, &child->output_}) {
    fcntl(pipe->read_end.fd(), F_SETPIPE_SZ, kPipeBytes);  // May be refused.
  }
  for (const File* ours :
       {&child->input_.write_end, &child->output_.read_end,
        &child->errors_.read_end, &child->reports_.read_end}) {
    fcntl(ours->fd(), F_SETFL, O_NONBLOCK);
  }
  MR_RETURN_IF_ERROR(child->Spawn(command, dir, variables));
  MR_RETURN_IF_ERROR(child->TieToThisProcess());
  child->output_.write_end = {};
  child->errors_.write_end = {};
  child->reports_.write_end = {};
  child->exit_event_ = File(
      static_cast<int>(syscall(SYS_pidfd_open, child->pid_, 0)), "a process");
  return child;
}

absl::Status ChildProcess::Spawn(const std::string& command,
                                 const std::string& dir,
                                 const Variables& variables) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  };
  posix_spawn_file_actions_adddup2(&actions, input_.read_end.fd(), 0);
  posix_spawn_file_actions_adddup2(&actions, output_.write_end.fd(), 1);
  posix_spawn_file_actions_adddup2(&actions, errors_.write_end.fd(), 2);
  posix_spawn_file_actions_adddup2(&actions, reports_.write_end.fd(), 3);
  posix_spawn_file_actions_addclosefrom_np(&actions, 4);
  posix_spawn_file_actions_adddup2(&actions, 3, kReportDescriptor);
  posix_spawn_file_actions_addclose(&actions, 3);
  if (!dir.empty()) posix_spawn_file_actions_addchdir_np(&actions, dir.c_str());

  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP |
                                            POSIX_SPAWN_SETSIGMASK |
                                            POSIX_SPAWN_SETSIGDEF);

  std::vector<std::string> arguments = {"sh", "-c", command};
  std::vector<std::string> environment = EnvironmentWith(variables);
  const int error =
      posix_spawn(&pid_, "/bin/sh", &actions, &attributes,
                  PointersTo(arguments).data(), PointersTo(environment).data());
  if (error == 0) return absl::OkStatus();
  pid_ = 0;
  errno = error;
  return ErrnoError("run /bin/sh in", dir.empty() ? "." : dir);
}

// When one end of a pipe closes, the kernel signals the owner of the other. We
// hold both ends and make the command's group the owner of each, with SIGKILL
// as the signal. PR_SET_PDEATHSIG would reach the shell but not its pipeline.
absl::Status ChildProcess::TieToThisProcess() const {
  for (const File* end : {&lifeline_.read_end, &lifeline_.write_end}) {
    if (fcntl(end->fd(), F_SETOWN, -pid_) != 0 ||
        fcntl(end->fd(), F_SETSIG, SIGKILL) != 0 ||
        fcntl(end->fd(), F_SETFL, O_ASYNC) != 0) {
      return ErrnoError("watch over", "a command");
    }
  }
  return absl::OkStatus();
}

ChildProcess::~ChildProcess() {
  if (pid_ == 0) return;
  // The shell is not reaped before this, so the id is still that of its group.
  kill(-pid_, SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

absl::StatusOr<ChildProcess::Ready> ChildProcess::Await(
    Ready wanted, std::chrono::microseconds timeout) {
  std::array<pollfd, 5> events = {{
      {wanted.input ? input_.write_end.fd() : -1, POLLOUT, 0},
      {wanted.output ? output_.read_end.fd() : -1, POLLIN, 0},
      {wanted.errors ? errors_.read_end.fd() : -1, POLLIN, 0},
      {wanted.reports ? reports_.read_end.fd() : -1, POLLIN, 0},
      {exit_ ? -1 : exit_event_.fd(), POLLIN, 0},
  }};
  const timespec limit = {timeout.count() / 1'000'000,
                          timeout.count() % 1'000'000 * 1000};
  if (ppoll(events.data(), events.size(), &limit, nullptr) < 0 &&
      errno != EINTR) {
    return ErrnoError("wait for", "a command");
  }
  if (events.back().revents != 0 || !exit_event_.is_open()) {
    MR_RETURN_IF_ERROR(CheckForExit());
  }
  return Ready{events[0].revents != 0, events[1].revents != 0,
               events[2].revents != 0, events[3].revents != 0};
}

absl::Status ChildProcess::CheckForExit() {
  siginfo_t info{};
  if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
    return ErrnoError("wait for", "a command");
  }
  if (info.si_pid != 0) {
    exit_ = info.si_code == CLD_EXITED ? Exit{.status = info.si_status}
                                       : Exit{.signal = info.si_status};
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> ChildProcess::WriteInput(std::string_view bytes) {
  return Transferred(write(input_.write_end.fd(), bytes.data(), bytes.size()));
}

absl::StatusOr<size_t> ChildProcess::ReadOutput(std::span<char> buffer) {
  return ReadSome(output_.read_end, buffer);
}

absl::StatusOr<size_t> ChildProcess::ReadErrors(std::span<char> buffer) {
  return ReadSome(errors_.read_end, buffer);
}

absl::StatusOr<size_t> ChildProcess::ReadReports(std::span<char> buffer) {
  return ReadSome(reports_.read_end, buffer);
}

size_t ChildProcess::UnreadInput() const {
  int bytes = 0;
  ioctl(input_.read_end.fd(), FIONREAD, &bytes);
  return bytes;
}

}  // namespace millrace
