#include "rpc/probe.h"

#include <fmt/core.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <memory>

#include "base/host_port.h"
#include "rpc/address.h"
#include "rpc/transport.h"

namespace millrace {
namespace {

absl::StatusOr<File> Connect(const sockaddr* address, socklen_t size,
                             const std::string& name) {
  constexpr timeval kPatience = {.tv_sec = 2};
  File socket(::socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0),
              name);
  if (!socket.is_open() ||
      setsockopt(socket.fd(), SOL_SOCKET, SO_SNDTIMEO, &kPatience,
                 sizeof(kPatience)) != 0 ||
      connect(socket.fd(), address, size) != 0) {
    if (errno == EINPROGRESS) errno = ETIMEDOUT;
    return ErrnoError("connect to", name);
  }
  return socket;
}

absl::StatusOr<File> ConnectTcp(const std::string& endpoint) {
  MR_ASSIGN_OR_RETURN(const HostPort parts, HostPort::Parse(endpoint));
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(parts.host.c_str(), std::to_string(parts.port).c_str(),
                      &hints, &found)) {
    return absl::UnavailableError(fmt::format("cannot find the host {}: {}",
                                              parts.host, gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found,
                                                             freeaddrinfo);
  absl::StatusOr<File> socket;
  for (; found != nullptr && !socket.ok(); found = found->ai_next) {
    socket = Connect(found->ai_addr, found->ai_addrlen, endpoint);
  }
  return socket;
}

absl::StatusOr<File> ConnectUnix(const std::string& output_dir,
                                 const JobAddress& job) {
  MR_ASSIGN_OR_RETURN(const File folder, OpenSocketFolder(output_dir, job));
  sockaddr_un address = {.sun_family = AF_UNIX};
  ShortSocketPath(folder, job.endpoint())
      .copy(address.sun_path, sizeof(address.sun_path) - 1);
  absl::StatusOr<File> socket =
      Connect(reinterpret_cast<sockaddr*>(&address), sizeof(address),
              folder.name() + "/" + job.endpoint());
  if (socket.ok() || job.host() == HostName()) return socket;
  return absl::UnavailableError(
      fmt::format("the coordinator was started on {} without --listen, so only "
                  "workers on that host can join",
                  job.host()));
}

// `get_name` is getsockname or getpeername.
absl::StatusOr<std::string> NumericHost(const File& socket,
                                        decltype(getsockname) get_name) {
  sockaddr_storage storage = {};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  char host[NI_MAXHOST];
  if (get_name(socket.fd(), address, &size) != 0 ||
      getnameinfo(address, size, host, sizeof(host), nullptr, 0,
                  NI_NUMERICHOST) != 0) {
    return ErrnoError("examine the connection to", socket.name());
  }
  return storage.ss_family == AF_INET6 ? fmt::format("[{}]", host) : host;
}

}  // namespace

absl::Status ProbeCoordinator(const std::string& output_dir) {
  MR_ASSIGN_OR_RETURN(const JobAddress job, ReadAddress(output_dir));
  MR_RETURN_IF_ERROR(
      (UsesTls(job) ? ConnectTcp(job.endpoint()) : ConnectUnix(output_dir, job))
          .status());
  // A new job may have taken over the socket since the file was read.
  return ReadAddress(output_dir).status();
}

absl::StatusOr<OwnHost> FindOwnHost(const JobAddress& job) {
  MR_ASSIGN_OR_RETURN(const File socket, ConnectTcp(job.endpoint()));
  MR_ASSIGN_OR_RETURN(const std::string own, NumericHost(socket, getsockname));
  MR_ASSIGN_OR_RETURN(const std::string peer, NumericHost(socket, getpeername));
  if (own != peer && !own.starts_with("127.")) return OwnHost{own, own};
  // This is the coordinator's host, whose name may mean loopback only here.
  MR_ASSIGN_OR_RETURN(const HostPort parts, HostPort::Parse(job.endpoint()));
  return OwnHost{job.listen_host(), parts.BracketedHost()};
}

}  // namespace millrace
