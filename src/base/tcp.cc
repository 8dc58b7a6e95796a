#include "base/tcp.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>

#include "base/status.h"

namespace millrace {

absl::StatusOr<AddressList> Resolve(const HostPort& endpoint) {
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error =
          getaddrinfo(endpoint.host.empty() ? nullptr : endpoint.host.c_str(),
                      std::to_string(endpoint.port).c_str(), &hints, &first)) {
    return absl::UnavailableError(fmt::format(
        "cannot find the host {}: {}", endpoint.host, gai_strerror(error)));
  }
  return AddressList(first, freeaddrinfo);
}

absl::StatusOr<File> Connect(const sockaddr* address, socklen_t size,
                             const std::string& name,
                             std::chrono::seconds patience) {
  const timeval timeout = {.tv_sec = patience.count()};
  File socket(::socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0),
              name);
  if (!socket.is_open() ||
      setsockopt(socket.fd(), SOL_SOCKET, SO_SNDTIMEO, &timeout,
                 sizeof timeout) != 0 ||
      connect(socket.fd(), address, size) != 0) {
    if (errno == EINPROGRESS) errno = ETIMEDOUT;
    return ErrnoError("connect to", name);
  }
  return socket;
}

absl::StatusOr<File> Connect(const HostPort& endpoint,
                             std::chrono::seconds patience) {
  MR_ASSIGN_OR_RETURN(const AddressList addresses, Resolve(endpoint));
  absl::StatusOr<File> socket;
  for (const addrinfo* at = addresses.get(); at != nullptr && !socket.ok();
       at = at->ai_next) {
    socket =
        Connect(at->ai_addr, at->ai_addrlen, endpoint.ToString(), patience);
  }
  return socket;
}

HostPort SocketAddress::Numeric() {
  char host[NI_MAXHOST] = "";
  char port[NI_MAXSERV] = "";
  getnameinfo(get(), size, host, sizeof host, port, sizeof port,
              NI_NUMERICHOST | NI_NUMERICSERV);
  return {host, static_cast<uint16_t>(std::strtoul(port, nullptr, 10))};
}

}  // namespace millrace
