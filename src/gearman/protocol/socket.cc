#include "gearman/protocol/socket.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>

#include "base/tcp.h"

namespace millrace::gearman {
namespace {

void SetOption(int fd, int level, int option, int value) {
  setsockopt(fd, level, option, &value, sizeof value);
}

// Sends at once, and notices within two minutes that the peer's machine died.
void Tune(int fd) {
  SetOption(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  SetOption(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
  SetOption(fd, IPPROTO_TCP, TCP_KEEPIDLE, 60);
  SetOption(fd, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  SetOption(fd, IPPROTO_TCP, TCP_KEEPCNT, 6);
}

}  // namespace

absl::StatusOr<Listeners> Listen(const Endpoint& endpoint) {
  const bool any_port = endpoint.port == 0;
  MR_ASSIGN_OR_RETURN(
      const AddressList addresses,
      Resolve(any_port && endpoint.host.empty() ? Endpoint{"127.0.0.1"}
                                                : endpoint));
  Listeners listeners;
  absl::Status failure;
  for (const addrinfo* at = addresses.get(); at != nullptr; at = at->ai_next) {
    const int fd =
        socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    SetOption(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    Tune(fd);  // Accepted sockets inherit this.
    SocketAddress bound;
    if (fd >= 0 && bind(fd, at->ai_addr, at->ai_addrlen) == 0 &&
        listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, bound.get(), &bound.size) == 0) {
      listeners.sockets.emplace_back(fd, bound.Numeric().ToString());
      listeners.port = bound.Numeric().port;
      if (any_port) break;
      continue;
    }
    const File unused(fd, "");
    // A machine may lack IPv6, but a port must not be shared with another.
    const bool taken = errno == EADDRINUSE;
    failure = ErrnoError("listen on", endpoint.ToString());
    if (taken) return failure;
  }
  if (listeners.sockets.empty()) return failure;
  return listeners;
}

File Accept(const File& listener) {
  SocketAddress peer;
  const int fd = accept4(listener.fd(), peer.get(), &peer.size,
                         SOCK_CLOEXEC | SOCK_NONBLOCK);
  return fd < 0 ? File() : File(fd, peer.Numeric().host);
}

absl::StatusOr<File> Connect(const Endpoint& endpoint) {
  MR_ASSIGN_OR_RETURN(File socket, Connect(endpoint, std::chrono::seconds(10)));
  Tune(socket.fd());
  fcntl(socket.fd(), F_SETFL, O_NONBLOCK);
  return socket;
}

}  // namespace millrace::gearman
