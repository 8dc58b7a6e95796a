// A session, with what the server keeps about its socket.

#ifndef MILLRACE_GEARMAN_SERVER_CONNECTION_H_
#define MILLRACE_GEARMAN_SERVER_CONNECTION_H_

#include <sys/epoll.h>

#include <cstdint>
#include <string>

#include "base/file.h"
#include "gearman/server/job.h"

namespace millrace::gearman {

// A connection with this much unsent is not read from until it catches up.
inline constexpr size_t kBacklog = 16 << 20;

struct Connection : Session {
  enum State {
    kOpen,
    kRefused,  // What it sends is dropped, so that it gets to read our error.
    kEnded,    // It sends no more, but may still read its replies.
  };

  size_t buffered() const { return input.size() + outbox.size(); }
  bool backlogged() const { return outbox.size() > kBacklog; }
  // How long it has kept the server waiting, if it has anything buffered.
  Clock::duration StillFor(Clock::time_point now) const {
    const bool our_move = !(events & EPOLLOUT) && outbox.size() > 0;
    return our_move || parked ? Clock::duration() : now - last_moved;
  }

  File socket;
  State state = kOpen;
  std::string input;          // Read, but not yet handled.
  bool parked = false;        // Its large packet waits for room.
  bool outruns_disk = false;  // It is not read from until its jobs are stored.
  uint32_t events = EPOLLIN;
  Clock::time_point last_moved;
};

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_SERVER_CONNECTION_H_
