#include "gearman/worker/job_taker.h"

#include <fmt/core.h>

#include "base/log.h"

namespace millrace::gearman {

void JobTaker::Grab() {
  if (grabbing_ || stopped_) return;
  link_.Send(Type::kGrabJobAll);
  grabbing_ = true;
}

absl::Status JobTaker::Handle(const Packet& packet) {
  switch (packet.type) {
    case Type::kNoJob:
      grabbing_ = false;
      link_.Send(Type::kPreSleep);
      break;
    case Type::kJobAssignUniq:
    case Type::kJobAssignAll:
      grabbing_ = false;
      MR_RETURN_IF_ERROR(Run(packet));
      Grab();
      break;
    case Type::kNoop:
      Grab();
      break;
    default:
      break;
  }
  return absl::OkStatus();
}

absl::Status JobTaker::Run(const Packet& assignment) {
  const std::string_view handle = assignment.args[0];
  Submission job = {.function = assignment.args[1], .payload = assignment.last};
  if (assignment.type == Type::kJobAssignAll) job.reducer = assignment.args[3];

  const absl::StatusOr<std::string> result = work_(job);
  if (result.ok()) {
    link_.Send(Type::kWorkComplete, {handle, *result});
    return absl::OkStatus();
  }
  const absl::Status& failure = result.status();
  if (!absl::IsAborted(failure) && !absl::IsInvalidArgument(failure)) {
    return failure;
  }
  const std::string reason =
      Printable(fmt::format("{}: {}", job.function, MessageOf(failure)));
  LogWarning(fmt::format("job {} failed: {}", handle, reason));
  // Not WORK_EXCEPTION, which through gearmand hangs some clients.
  link_.Send(Type::kWorkWarning, {handle, reason});
  link_.Send(Type::kWorkFail, {handle});
  return absl::OkStatus();
}

}  // namespace millrace::gearman
