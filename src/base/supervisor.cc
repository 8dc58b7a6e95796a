#include "base/supervisor.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "absl/strings/numbers.h"
#include "base/limits.h"

namespace millrace {
namespace {

// A child's command line is PROGRAM MARK SOCKET PARENT ARGUMENT...
constexpr std::string_view kFirstMark = "--child";
constexpr std::string_view kReplacementMark = "--replacement-child";
constexpr int kFixedArguments = 4;

// A message is one packet: its kind, then its text.
constexpr char kBriefing = 'B';
constexpr char kReady = 'R';
constexpr char kFinish = 'F';  // Then a status code and a message.
constexpr size_t kLongestMessage = 32 << 10;

constexpr int kMostEarlyDeaths = 3;

// Failure means that the peer is dead, which is noticed in other ways.
void Send(const File& socket, char kind, const std::string& text = "") {
  const std::string message = (kind + text).substr(0, kLongestMessage);
  send(socket.fd(), message.data(), message.size(), MSG_NOSIGNAL);
}

// Empty if there is no more.
std::string Receive(const File& socket, int flags) {
  std::string message(kLongestMessage, '\0');
  ssize_t size = 0;
  do {
    size = recv(socket.fd(), message.data(), message.size(), flags);
    // A peer that left a message unread causes one ECONNRESET.
  } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
  message.resize(std::max<ssize_t>(size, 0));
  return message;
}

// What a dead child had said.
struct LastWords {
  bool was_ready = false;
  std::optional<absl::Status> finish;
};

LastWords ReadLastWords(const File& socket) {
  LastWords words;
  for (std::string message;
       !(message = Receive(socket, MSG_DONTWAIT)).empty();) {
    if (message[0] == kReady) words.was_ready = true;
    if (message[0] == kFinish && message.size() >= 2) {
      words.finish.emplace(static_cast<absl::StatusCode>(message[1]),
                           message.substr(2));
    }
  }
  return words;
}

// Leaves the child unreaped, so that its id stays safe to signal.
siginfo_t AwaitDeath(pid_t pid) {
  siginfo_t death = {};
  while (waitid(P_PID, pid, &death, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
  }
  return death;
}

std::string Describe(const siginfo_t& death) {
  if (death.si_code == CLD_EXITED) {
    return fmt::format("it exited with status {}", death.si_status);
  }
  return fmt::format("it was killed by signal {} ({})", death.si_status,
                     strsignal(death.si_status));
}

// The child inherits `socket`, and reads nothing of its parent's input.
absl::StatusOr<pid_t> SpawnSelf(std::vector<std::string> words,
                                const File& socket) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket.fd(), socket.fd());
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY,
                                   0);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, "/proc/self/exe", &files, &attributes,
                                argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return pid;
  errno = error;
  return ErrnoError("start", socket.name());
}

}  // namespace

Supervisor::Supervisor(Options options,
                       std::function<void(absl::Status)> on_end)
    : options_(std::move(options)),
      on_end_(std::move(on_end)),
      slots_(options_.processes) {
  constexpr int kUsualFiles = 1024;
  RaiseFileLimit(kUsualFiles + 2 * options_.processes);
  // If it came ignored, children would be reaped behind our back.
  std::signal(SIGCHLD, SIG_DFL);
  for (Slot& slot : slots_) {
    slot.keeper = std::thread([this, &slot] { Keep(slot); });
  }
}

Supervisor::~Supervisor() {
  {
    const std::lock_guard lock(mutex_);
    StopAll(SIGKILL);
  }
  for (Slot& slot : slots_) slot.keeper.join();
}

void Supervisor::Brief(std::string briefing) {
  const std::lock_guard lock(mutex_);
  briefing_ = std::move(briefing);
  for (const Slot& slot : slots_) {
    if (slot.pid != 0) Send(slot.socket, kBriefing, *briefing_);
  }
}

void Supervisor::Terminate(std::chrono::milliseconds grace) {
  std::unique_lock lock(mutex_);
  StopAll(SIGTERM);
  reaped_.wait_for(lock, grace, [&] {
    return std::ranges::all_of(slots_,
                               [](const Slot& slot) { return slot.pid == 0; });
  });
}

void Supervisor::Keep(Slot& slot) {
  std::unique_lock lock(mutex_);
  const std::optional<absl::Status> end = KeepUntilEnd(slot, lock);
  if (!end) return;
  StopAll(SIGKILL);
  lock.unlock();
  on_end_(*end);
}

// Empty if the end came from elsewhere.
std::optional<absl::Status> Supervisor::KeepUntilEnd(
    Slot& slot, std::unique_lock<std::mutex>& lock) {
  int early_deaths = 0;
  for (bool replacement = false; !stopping_; replacement = true) {
    MR_RETURN_IF_ERROR(Spawn(slot, replacement));
    lock.unlock();
    const siginfo_t death = AwaitDeath(slot.pid);
    lock.lock();
    waitpid(std::exchange(slot.pid, 0), nullptr, 0);
    reaped_.notify_all();
    if (stopping_) break;

    const LastWords words = ReadLastWords(slot.socket);
    if (words.finish) return words.finish;
    early_deaths = words.was_ready ? 0 : early_deaths + 1;
    if (early_deaths == kMostEarlyDeaths) {
      return absl::AbortedError(
          fmt::format("{} died {} times in a row while starting: {}",
                      options_.name, early_deaths, Describe(death)));
    }
  }
  return std::nullopt;
}

absl::Status Supervisor::Spawn(Slot& slot, bool replacement) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    return ErrnoError("start", options_.name);
  }
  slot.socket = File(ends[0], options_.name);
  const File child_end(ends[1], options_.name);
  std::vector<std::string> words = {
      program_invocation_name,
      std::string(replacement ? kReplacementMark : kFirstMark),
      std::to_string(child_end.fd()), std::to_string(getpid())};
  words.insert(words.end(), options_.arguments.begin(),
               options_.arguments.end());
  MR_ASSIGN_OR_RETURN(slot.pid, SpawnSelf(std::move(words), child_end));
  if (briefing_) Send(slot.socket, kBriefing, *briefing_);
  return absl::OkStatus();
}

void Supervisor::StopAll(int signal) {
  stopping_ = true;
  for (const Slot& slot : slots_) {
    if (slot.pid != 0) kill(slot.pid, signal);
  }
}

std::optional<SupervisedChild> SupervisedChild::Attach(int argc, char** argv) {
  SpareAddressSpace();
  int socket = -1;
  pid_t parent = 0;
  if (argc < kFixedArguments ||
      (argv[1] != kFirstMark && argv[1] != kReplacementMark) ||
      !absl::SimpleAtoi(argv[2], &socket) ||
      !absl::SimpleAtoi(argv[3], &parent)) {
    return std::nullopt;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);  // It died before the line above.
  prctl(PR_SET_NAME, program_invocation_short_name);  // Rather than "exe".
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  std::signal(SIGPIPE, SIG_IGN);
  on_exit([](int status, void*) { ExitNow(status); }, nullptr);

  SupervisedChild child;
  child.socket_ = File(socket, "the supervisor");
  child.arguments_.assign(argv + kFixedArguments, argv + argc);
  child.is_replacement_ = argv[1] == kReplacementMark;
  return child;
}

std::string SupervisedChild::AwaitBriefing() const {
  const std::string message = Receive(socket_, 0);
  if (message.empty()) _exit(1);  // The parent is dying.
  return message.substr(1);
}

void SupervisedChild::Ready() {
  if (!std::exchange(ready_, true)) Send(socket_, kReady);
}

void SupervisedChild::Finish(const absl::Status& status) const {
  Send(socket_, kFinish, static_cast<char>(status.code()) + MessageOf(status));
  ExitNow(status.ok() ? 0 : 1);
}

void ExitNow(int status) {
  // Not fflush(nullptr): it would wait for a thread that is reading a stream.
  for (FILE* stream : {stdout, stderr}) {
    if (ftrylockfile(stream) == 0) std::fflush(stream);
  }
  _exit(status);
}

}  // namespace millrace
