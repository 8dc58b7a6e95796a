// A network address as users write it.

#ifndef MILLRACE_BASE_HOST_PORT_H_
#define MILLRACE_BASE_HOST_PORT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace millrace {

struct HostPort {
  // Takes HOST:PORT, with an IPv6 address in brackets. A part that has a
  // default may be left out. A number alone is a port, never a host.
  static absl::StatusOr<HostPort> Parse(
      std::string_view text, std::optional<std::string_view> default_host = {},
      std::optional<uint16_t> default_port = {});

  // The host as it stands before ":PORT".
  std::string BracketedHost() const;
  // An empty host is written as localhost.
  std::string ToString() const;

  std::string host;  // Without brackets.
  uint16_t port = 0;
};

}  // namespace millrace

#endif  // MILLRACE_BASE_HOST_PORT_H_
