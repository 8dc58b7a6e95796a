// TCP sockets. All of them are non-blocking.

#ifndef MILLRACE_GEARMAN_SOCKET_H_
#define MILLRACE_GEARMAN_SOCKET_H_

#include <cstdint>
#include <string>
#include <vector>

#include "base/file.h"

namespace millrace::gearman {

struct Endpoint {
  // From HOST, HOST:PORT or [IPV6]:PORT.
  static absl::StatusOr<Endpoint> Parse(const std::string& text);
  std::string ToString() const;

  std::string host;  // Empty: loopback.
  uint16_t port = 0;
};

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

// Lets this process have as many connections as the system allows it.
void RaiseFileLimit();

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_SOCKET_H_
