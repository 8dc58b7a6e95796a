#include "base/host_port.h"

#include <fmt/core.h>

#include <charconv>

namespace millrace {

absl::StatusOr<HostPort> HostPort::Parse(
    std::string_view text, std::optional<std::string_view> default_host,
    std::optional<uint16_t> default_port) {
  absl::Status malformed = absl::InvalidArgumentError(fmt::format(
      "\"{}\" is not HOST:PORT, such as localhost:7000 or [::1]:7000", text));
  std::string_view host = text;
  std::optional<uint16_t> port = default_port;
  const size_t colon = text.rfind(':');
  const bool only_digits = text.find_first_not_of("0123456789") == text.npos;
  if (only_digits || (colon != text.npos && !text.ends_with(']'))) {
    host = text.substr(0, only_digits ? 0 : colon);
    const std::string_view digits = text.substr(colon + 1);
    const auto [end, error] =
        std::from_chars(digits.begin(), digits.end(), port.emplace());
    if (error != std::errc() || end != digits.end()) return malformed;
  }
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find(':') != host.npos) {
    return malformed;
  }
  if (!port || (host.empty() && !default_host)) return malformed;
  return HostPort{std::string(host.empty() ? *default_host : host), *port};
}

std::string HostPort::BracketedHost() const {
  return host.find(':') == std::string::npos ? host : "[" + host + "]";
}

std::string HostPort::ToString() const {
  return fmt::format("{}:{}", host.empty() ? "localhost" : BracketedHost(),
                     port);
}

}  // namespace millrace
