#include "support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace millrace {

bool WaitUntil(const std::function<bool()>& condition,
               std::chrono::milliseconds deadline) {
  const auto end = std::chrono::steady_clock::now() + deadline;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

Process::Process(const std::string& dir, const std::string& command) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addchdir_np(&files, dir.c_str());
  posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, 1, logs_.Write("out", "").c_str(),
                                   O_WRONLY | O_APPEND, 0);
  posix_spawn_file_actions_addopen(&files, 2, logs_.Write("err", "").c_str(),
                                   O_WRONLY | O_APPEND, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
  const std::string script =
      "PATH='" MILLRACE_BUILD_DIR "/bin':$PATH\n" + command;
  const char* argv[] = {"bash", "-c", script.c_str(), nullptr};
  if (posix_spawnp(&pid_, "bash", &files, &attributes, const_cast<char**>(argv),
                   environ) != 0) {
    std::abort();
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
}

Process::~Process() {
  SignalGroup(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::Signal(int signal) const { kill(pid_, signal); }

void Process::SignalGroup(int signal) const { kill(-pid_, signal); }

bool Process::Running() {
  // Left unreaped, so that nothing else can get its id while we may signal it.
  siginfo_t info = {};
  waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT);
  if (info.si_pid != 0) {
    exit_status_ = info.si_status + (info.si_code == CLD_EXITED ? 0 : 128);
  }
  return !exit_status_;
}

int Process::Wait() {
  EXPECT_TRUE(WaitUntil([&] { return !Running(); }, std::chrono::minutes(3)))
      << "still running; its stderr:\n"
      << err();
  return exit_status_.value_or(-1);
}

Finished RunShell(const std::string& dir, const std::string& command) {
  Process process(dir, command);
  return {process.Wait(), process.out(), process.err()};
}

}  // namespace millrace
