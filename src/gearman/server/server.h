// The job server's event loop: it joins sockets, the clock and the queue file
// to the job table, on one thread.

#ifndef MILLRACE_GEARMAN_SERVER_SERVER_H_
#define MILLRACE_GEARMAN_SERVER_SERVER_H_

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "base/status.h"
#include "gearman/protocol/socket.h"

namespace millrace::gearman {

struct ServerOptions {
  // Where background jobs are kept. Absent: in memory alone.
  std::optional<std::string> state_dir;
  size_t max_packet = 64 << 20;
  // For a connection that stops in mid-packet or leaves a backlog unread.
  std::chrono::milliseconds stall_timeout = std::chrono::seconds(30);
  int tries = 25;
  bool exceptions = false;
  bool round_robin = false;
  std::string verbose = "ERROR";
};

// Serves until SIGINT or SIGTERM. Calls `on_ready` once the stored jobs are
// loaded, while the process still has one thread and so may fork.
absl::Status Serve(const ServerOptions& options, Listeners listeners,
                   const std::function<absl::Status()>& on_ready);

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_SERVER_SERVER_H_
