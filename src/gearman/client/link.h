// A client's or a worker's connection to a job server.

#ifndef MILLRACE_GEARMAN_CLIENT_LINK_H_
#define MILLRACE_GEARMAN_CLIENT_LINK_H_

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "gearman/protocol/protocol.h"
#include "gearman/protocol/socket.h"

namespace millrace::gearman {

// It reads while it writes, so neither end can block the other. Its errors are
// kUnavailable and final, and Receive gives them after what had arrived.
class Link {
 public:
  static absl::StatusOr<Link> Open(const Endpoint& server);

  // Both only queue what the next Receive sends.
  void Send(Type type, Arguments args = {}) {
    Encode(Magic::kRequest, type, args, output_);
  }
  void SendLine(std::string_view line) { output_.append(line) += '\n'; }

  // The next packet or line, which is valid until the next call; kIncomplete if
  // the server is silent for `patience`.
  absl::StatusOr<Message> Receive(
      std::optional<std::chrono::milliseconds> patience = std::nullopt);
  // Sends all that is queued, and invalidates what was received.
  void Flush();

 private:
  explicit Link(File socket) : socket_(std::move(socket)) {}

  // Whether any of `events` came in time. Reads what has arrived.
  bool Wait(short events, int timeout_ms);

  File socket_;
  absl::Status failure_;
  std::string output_;
  std::string input_;
  size_t consumed_ = 0;
};

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_CLIENT_LINK_H_
