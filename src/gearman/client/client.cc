#include "gearman/client/client.h"

#include <fmt/core.h>

#include "base/log.h"

namespace millrace::gearman {

void RequestOptions(Link& link) {
  link.Send(Type::kOptionReq, {"exceptions"});
  link.Send(Type::kOptionReq, {kRestartOption});
}

absl::Status CheckRefusal(const Packet& packet) {
  const std::string_view code = packet.args[0];
  if (packet.type != Type::kError || code == "UNKNOWN_OPTION" ||
      code == "JOB_NOT_FOUND") {
    return absl::OkStatus();
  }
  return absl::AbortedError(
      fmt::format("the server refused the job: {} ({})", packet.last, code));
}

absl::StatusOr<bool> JobOutcome::Update(const Packet& packet) {
  switch (packet.type) {
    case Type::kWorkData:
    case Type::kWorkComplete:
      result_ += packet.last;
      return packet.type == Type::kWorkComplete;
    case Type::kWorkWarning:
      if (packet.last == kRestartOption) {
        *this = {};
      } else {
        last_warning_ = packet.last;
      }
      return false;
    case Type::kWorkException:
      return absl::AbortedError(std::string(packet.last));
    case Type::kWorkFail:
      return absl::AbortedError(
          !last_warning_.empty()
              ? last_warning_
              : "its worker gave no reason, or it was cancelled, or it lost "
                "too many workers");
    default:
      return false;
  }
}

absl::StatusOr<std::string> SubmitJob(const Endpoint& server,
                                      const Submission& job, bool background) {
  MR_ASSIGN_OR_RETURN(Link link, Link::Open(server));
  RequestOptions(link);
  if (job.reducer.empty()) {
    link.Send(background ? Type::kSubmitJobBg : Type::kSubmitJob,
              {job.function, job.unique, job.payload});
  } else {
    link.Send(background ? Type::kSubmitReduceJobBg : Type::kSubmitReduceJob,
              {job.function, job.unique, job.reducer, "", job.payload});
  }

  JobOutcome outcome;
  while (true) {
    MR_ASSIGN_OR_RETURN(const Message message, link.Receive());
    const Packet& packet = message.packet;
    MR_RETURN_IF_ERROR(CheckRefusal(packet));
    if (background && packet.type == Type::kJobCreated) {
      return fmt::format("{}\n", Printable(packet.last));
    }
    const absl::StatusOr<bool> complete = outcome.Update(packet);
    MR_RETURN_IF_ERROR(WithContext(complete.status(), "the job failed"));
    if (*complete) break;
  }
  if (!outcome.last_warning().empty()) LogWarning(outcome.last_warning());
  return std::move(outcome.result());
}

}  // namespace millrace::gearman
