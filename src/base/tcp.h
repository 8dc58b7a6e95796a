// Finding hosts, and connecting to them.

#ifndef MILLRACE_BASE_TCP_H_
#define MILLRACE_BASE_TCP_H_

#include <netdb.h>
#include <sys/socket.h>

#include <chrono>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/file.h"
#include "base/host_port.h"

namespace millrace {

using AddressList = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

// An empty host is loopback.
absl::StatusOr<AddressList> Resolve(const HostPort& endpoint);

// A blocking stream socket. `name` is for messages.
absl::StatusOr<File> Connect(const sockaddr* address, socklen_t size,
                             const std::string& name,
                             std::chrono::seconds patience);
// Tries each of the host's addresses in turn.
absl::StatusOr<File> Connect(const HostPort& endpoint,
                             std::chrono::seconds patience);

// A socket address for the system to fill in.
struct SocketAddress {
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  HostPort Numeric();

  sockaddr_storage storage = {};
  socklen_t size = sizeof storage;
};

}  // namespace millrace

#endif  // MILLRACE_BASE_TCP_H_
