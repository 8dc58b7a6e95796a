// What other threads send to the scheduler thread.

#ifndef MILLRACE_COORDINATOR_MESSAGES_H_
#define MILLRACE_COORDINATOR_MESSAGES_H_

#include <future>
#include <string>
#include <variant>
#include <vector>

#include "base/channel.h"
#include "coordinator/schedule/events.h"
#include "status/snapshot.h"

namespace millrace {

struct Registering {
  CallId call = 0;
  std::string job_id;
  std::string release;
  std::vector<ProgramIdentity> plugin;  // Its parts.
};
struct SnapshotWanted {
  bool detailed = false;
  std::promise<JobSnapshot> snapshot;
};
struct Planned {
  absl::StatusOr<Plan> plan;
};

struct StopScheduling {};

// A Fail is passed on to the state writer, behind the chores that are due.
using Message = std::variant<Event, Registering, Planned, SnapshotWanted, Fail,
                             StopScheduling>;
using Inbox = Channel<Message>;

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_MESSAGES_H_
