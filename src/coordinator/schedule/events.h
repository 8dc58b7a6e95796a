// What goes into the scheduler, and what comes out of it.

#ifndef MILLRACE_COORDINATOR_SCHEDULE_EVENTS_H_
#define MILLRACE_COORDINATOR_SCHEDULE_EVENTS_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/status.h"
#include "proto/journal.pb.h"

namespace millrace {

// A length of time, or the time since the coordinator started.
using Seconds = std::chrono::duration<double>;

// Names an open RPC. That of a TaskReceive is the lease of one attempt.
using CallId = uint64_t;

struct TaskId {
  uint32_t stage = 0;
  uint32_t index = 0;
};

// Events. They may be late, repeated or nonsense; only a lease's own two are
// sent once each and in order.

struct Tick {};
struct WorkerWaiting {
  CallId lease = 0;
  std::string host;
};
struct LeaseBroken {
  CallId lease = 0;
};
struct AttemptProgressed {
  AttemptId attempt;
  uint64_t bytes_done = 0;
  std::string status;
};
struct AttemptEnded {
  AttemptId attempt;
  TaskOutcome outcome;
  std::string server;
  bool server_unreachable = false;
};
// The file of an attempt that won is gone, or is not as it was.
struct OutputLost {
  TaskId task;
  AttemptId attempt;
};

using Event = std::variant<Tick, WorkerWaiting, LeaseBroken, AttemptProgressed,
                           AttemptEnded, OutputLost>;

// Replies, for the RPC service to send.

struct MapLocation {
  uint64_t epoch = 0;
  uint64_t serial = 0;
  std::string server;
};
struct Assign {
  CallId lease = 0;
  Task task;
  // For a reduce. Shared, so that nothing grows as maps x reducers.
  std::shared_ptr<const std::vector<MapLocation>> map_outputs;
};
struct EndLease {
  CallId lease = 0;
};
struct Registered {
  CallId call = 0;
  absl::StatusOr<std::shared_ptr<const Plan>> plan;
};

using Reply = std::variant<EndLease, Assign, Registered>;

// Chores, for the state writer to do in order. The first four go in the
// journal.

struct Discard {
  AttemptId attempt;  // Nothing can need what it wrote.
};
struct Warn {
  std::string message;
};
// Every task is done. Sent again if an output turns out lost and is remade.
struct Commit {
  std::vector<AttemptId> outputs;    // In the order of mr-out-N.
  std::vector<std::string> skipped;  // A message for each skipped record.
  bool as_one_file = false;
  bool has_rows = false;
};
struct Fail {
  absl::Status error;
};

// What the journal says of a job that has a plan.
using JournalEntry = std::variant<Pass, Bounds, TaskDone>;

using Chore = std::variant<std::shared_ptr<const Plan>, Pass, Bounds, TaskDone,
                           Discard, Warn, Commit, Fail>;

struct Actions {
  std::vector<Reply> replies;
  std::vector<Chore> chores;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SCHEDULE_EVENTS_H_
