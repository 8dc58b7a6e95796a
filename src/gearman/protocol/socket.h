// TCP sockets. All of them are non-blocking.

#ifndef MILLRACE_GEARMAN_PROTOCOL_SOCKET_H_
#define MILLRACE_GEARMAN_PROTOCOL_SOCKET_H_

#include <cstdint>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/host_port.h"

namespace millrace::gearman {

using Endpoint = HostPort;  // An empty host is loopback.

struct Listeners {
  std::vector<File> sockets;  // Named by their addresses.
  uint16_t port = 0;
};

// On each address of the host; or, if the port is 0, on one with a free port.
absl::StatusOr<Listeners> Listen(const Endpoint& endpoint);

// The next connection, named by its peer's address. Not open if there is none;
// errno then says why.
File Accept(const File& listener);

absl::StatusOr<File> Connect(const Endpoint& endpoint);

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_PROTOCOL_SOCKET_H_
