#include "gearman/protocol/socket.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>

#include "gearman/protocol/protocol.h"

namespace millrace::gearman {
namespace {

using AddressList = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

absl::StatusOr<AddressList> Resolve(const Endpoint& endpoint) {
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error =
          getaddrinfo(endpoint.host.empty() ? nullptr : endpoint.host.c_str(),
                      std::to_string(endpoint.port).c_str(), &hints, &first)) {
    return absl::UnavailableError(
        fmt::format("cannot find {}: {}", endpoint.host, gai_strerror(error)));
  }
  return AddressList(first, freeaddrinfo);
}

// A socket address for the system to fill in.
struct Address {
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  Endpoint ToEndpoint() {
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getnameinfo(get(), size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return {host, static_cast<uint16_t>(LeadingNumber(port).value_or(0))};
  }

  sockaddr_storage storage = {};
  socklen_t size = sizeof storage;
};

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
    Address bound;
    if (fd >= 0 && bind(fd, at->ai_addr, at->ai_addrlen) == 0 &&
        listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, bound.get(), &bound.size) == 0) {
      listeners.sockets.emplace_back(fd, bound.ToEndpoint().ToString());
      listeners.port = bound.ToEndpoint().port;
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
  Address peer;
  const int fd = accept4(listener.fd(), peer.get(), &peer.size,
                         SOCK_CLOEXEC | SOCK_NONBLOCK);
  return fd < 0 ? File() : File(fd, peer.ToEndpoint().host);
}

absl::StatusOr<File> Connect(const Endpoint& endpoint) {
  constexpr timeval kTimeout = {.tv_sec = 10};
  MR_ASSIGN_OR_RETURN(const AddressList addresses, Resolve(endpoint));
  absl::Status failure;
  for (const addrinfo* at = addresses.get(); at != nullptr; at = at->ai_next) {
    File file(socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0),
              endpoint.ToString());
    setsockopt(file.fd(), SOL_SOCKET, SO_SNDTIMEO, &kTimeout, sizeof kTimeout);
    if (connect(file.fd(), at->ai_addr, at->ai_addrlen) == 0) {
      Tune(file.fd());
      fcntl(file.fd(), F_SETFL, O_NONBLOCK);
      return file;
    }
    if (errno == EINPROGRESS) errno = ETIMEDOUT;
    failure = ErrnoError("connect to", file.name());
  }
  return failure;
}

}  // namespace millrace::gearman
