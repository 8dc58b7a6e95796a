#include "gearman/client/link.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <utility>

#include "gearman/protocol/outbox.h"

namespace millrace::gearman {

absl::StatusOr<Link> Link::Open(const Endpoint& server) {
  MR_ASSIGN_OR_RETURN(File socket, Connect(server));
  return Link(std::move(socket));
}

absl::StatusOr<Message> Link::Receive(
    std::optional<std::chrono::milliseconds> patience) {
  Flush();
  while (true) {
    const Message message =
        Decode(std::string_view(input_).substr(consumed_), UINT32_MAX);
    consumed_ += message.size;
    if (message.kind == Message::kLine ||
        (message.kind == Message::kPacket &&
         message.packet.magic == Magic::kResponse)) {
      return message;
    }
    if (message.kind != Message::kIncomplete) {
      return absl::UnavailableError(
          fmt::format("{} is not a Gearman server", socket_.name()));
    }
    MR_RETURN_IF_ERROR(failure_);
    if (!Wait(POLLIN, patience ? patience->count() : -1)) return message;
  }
}

void Link::Flush() {
  for (std::string_view rest = output_; !rest.empty() && failure_.ok();) {
    const ssize_t count =
        send(socket_.fd(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      rest.remove_prefix(count);
    } else if (errno == EAGAIN) {
      Wait(POLLIN | POLLOUT, -1);
    } else {
      failure_ = ErrnoError("send to", socket_.name());
    }
  }
  Recycle(output_);
}

bool Link::Wait(short events, int timeout_ms) {
  pollfd waiting = {.fd = socket_.fd(), .events = events};
  if (poll(&waiting, 1, timeout_ms) == 0) return false;
  std::array<char, 64 << 10> buffer;
  const ssize_t count = recv(socket_.fd(), buffer.data(), buffer.size(), 0);
  if (count > 0) {
    input_.erase(0, std::exchange(consumed_, 0));
    if (input_.empty()) Recycle(input_);
    input_.append(buffer.data(), count);
  } else if (count == 0) {
    failure_ = absl::UnavailableError(
        fmt::format("{} closed the connection", socket_.name()));
  } else if (errno != EAGAIN) {
    failure_ = ErrnoError("receive from", socket_.name());
  }
  return true;
}

}  // namespace millrace::gearman
