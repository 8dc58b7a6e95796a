#include "gearman/link.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <utility>

#include "gearman/outbox.h"

namespace millrace::gearman {

absl::StatusOr<Link> Link::Open(const Endpoint& server) {
  MR_ASSIGN_OR_RETURN(File socket, Connect(server));
  return Link(std::move(socket));
}

absl::StatusOr<Message> Link::Receive(
    std::optional<std::chrono::milliseconds> patience) {
  MR_RETURN_IF_ERROR(Flush());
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
    MR_ASSIGN_OR_RETURN(const bool heard,
                        Wait(POLLIN, patience ? patience->count() : -1));
    if (!heard) return message;
  }
}

absl::Status Link::Flush() {
  for (std::string_view rest = output_; !rest.empty();) {
    const ssize_t count =
        send(socket_.fd(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      rest.remove_prefix(count);
    } else if (errno == EAGAIN) {
      MR_RETURN_IF_ERROR(Wait(POLLIN | POLLOUT, -1).status());
    } else {
      return ErrnoError("send to", socket_.name());
    }
  }
  Recycle(output_);
  return absl::OkStatus();
}

absl::StatusOr<bool> Link::Wait(short events, int timeout_ms) {
  pollfd waiting = {.fd = socket_.fd(), .events = events};
  if (poll(&waiting, 1, timeout_ms) == 0) return false;
  std::array<char, 64 << 10> buffer;
  const ssize_t count = recv(socket_.fd(), buffer.data(), buffer.size(), 0);
  if (count == 0) {
    return absl::UnavailableError(
        fmt::format("{} closed the connection", socket_.name()));
  }
  if (count < 0) {
    if (errno == EAGAIN) return true;
    return ErrnoError("receive from", socket_.name());
  }
  input_.erase(0, std::exchange(consumed_, 0));
  if (input_.empty()) Recycle(input_);
  input_.append(buffer.data(), count);
  return true;
}

}  // namespace millrace::gearman
