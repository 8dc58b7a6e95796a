#include "base/caller.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <mutex>
#include <string>
#include <thread>

namespace millrace {
namespace {

int caller_socket = -1;

}  // namespace

void AttachCaller(int socket) {
  caller_socket = socket;
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  std::signal(SIGTERM, SIG_DFL);  // The caller may ignore it for itself.
  std::thread([socket] {
    char unused = 0;
    while (read(socket, &unused, 1) < 0 && errno == EINTR) {
    }
    kill(getpid(), SIGTERM);
  }).detach();
}

bool HasCaller() { return caller_socket >= 0; }

bool TellCaller(News kind, std::string_view text) {
  if (!HasCaller()) return false;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const std::string message =
      static_cast<char>(kind) + std::string(text) + '\0';
  for (std::string_view rest = message; !rest.empty();) {
    const ssize_t sent =
        send(caller_socket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) break;
    if (sent > 0) rest.remove_prefix(sent);
  }
  return true;
}

}  // namespace millrace
