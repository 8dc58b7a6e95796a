#include "rpc/probe.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <memory>

#include "base/host_port.h"
#include "base/tcp.h"
#include "rpc/address.h"
#include "rpc/transport.h"

namespace millrace {
namespace {

constexpr std::chrono::seconds kPatience(2);

absl::StatusOr<File> ConnectTcp(const std::string& endpoint) {
  MR_ASSIGN_OR_RETURN(const HostPort parts, HostPort::Parse(endpoint));
  return Connect(parts, kPatience);
}

absl::StatusOr<File> ConnectUnix(const Places& places, const JobAddress& job) {
  MR_ASSIGN_OR_RETURN(const File folder, OpenSocketFolder(places, job));
  sockaddr_un address = {.sun_family = AF_UNIX};
  ShortSocketPath(folder, job.endpoint())
      .copy(address.sun_path, sizeof(address.sun_path) - 1);
  absl::StatusOr<File> socket =
      Connect(reinterpret_cast<sockaddr*>(&address), sizeof(address),
              folder.name() + "/" + job.endpoint(), kPatience);
  if (socket.ok() || job.host() == HostName()) return socket;
  return absl::UnavailableError(
      fmt::format("the coordinator was started on {} without --listen, so only "
                  "workers on that host can join",
                  job.host()));
}

// `get_name` is getsockname or getpeername.
absl::StatusOr<std::string> NumericHost(const File& socket,
                                        decltype(getsockname) get_name) {
  SocketAddress address;
  if (get_name(socket.fd(), address.get(), &address.size) != 0) {
    return ErrnoError("examine the connection to", socket.name());
  }
  return address.Numeric().BracketedHost();
}

}  // namespace

absl::Status ProbeCoordinator(const Places& places) {
  MR_ASSIGN_OR_RETURN(const JobAddress job, ReadAddress(places));
  MR_RETURN_IF_ERROR(
      (UsesTls(job) ? ConnectTcp(job.endpoint()) : ConnectUnix(places, job))
          .status());
  // A new job may have taken over the socket since the file was read.
  return ReadAddress(places).status();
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
