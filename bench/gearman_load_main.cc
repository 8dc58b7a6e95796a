// The load for gearman.py: 4 clients with 64 jobs of 100 bytes in flight each,
// and for foreground jobs 4 echo workers that each hold up to GRABS jobs. It is
// one thread, which leaves the server a core. It prints the seconds that it
// took.
//
//   gearman_load PORT foreground|background JOBS GRABS

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <vector>

#include "gearman/protocol/protocol.h"
#include "gearman/protocol/socket.h"

namespace millrace::gearman {
namespace {

constexpr size_t kClients = 4;
constexpr size_t kWorkers = 4;
constexpr int kInFlight = 64;

struct Peer {
  void Send(Type type, Arguments args = {}) {
    Encode(Magic::kRequest, type, args, output);
  }

  File socket;
  std::string input;
  std::string output;
  uint64_t grabs = 0;  // Not yet answered.
};

class Load {
 public:
  Load(bool background, uint64_t jobs, uint64_t grabs)
      : background_(background), jobs_(jobs), grabs_(grabs) {}

  absl::Status Run(const Endpoint& server) {
    std::vector<Peer> peers(kClients + (background_ ? 0 : kWorkers));
    std::vector<pollfd> sockets;
    for (Peer& peer : peers) {
      MR_ASSIGN_OR_RETURN(peer.socket, Connect(server));
      if (sockets.size() < kClients) {
        for (int i = 0; i < kInFlight; ++i) Submit(peer);
      } else {
        peer.Send(Type::kCanDo, {"echo"});
        GrabMore(peer);
      }
      sockets.push_back({.fd = peer.socket.fd(), .events = POLLIN});
      MR_RETURN_IF_ERROR(peer.socket.Write(std::exchange(peer.output, {})));
    }
    while (finished_ < jobs_) {
      if (poll(sockets.data(), sockets.size(), 30'000) <= 0) {
        return absl::UnavailableError("the server is silent");
      }
      for (size_t i = 0; i < peers.size(); ++i) {
        if (sockets[i].revents != 0) MR_RETURN_IF_ERROR(Answer(peers[i]));
      }
    }
    return absl::OkStatus();
  }

 private:
  // With a unique as long as the UUID that libgearman would make.
  void Submit(Peer& client) {
    if (submitted_ == jobs_) return;
    const fmt::format_int number(submitted_++);
    unique_.replace(0, number.size(), number.data(), number.size());
    client.Send(background_ ? Type::kSubmitJobBg : Type::kSubmitJob,
                {"echo", unique_, payload_});
  }

  void GrabMore(Peer& worker) const {
    for (; worker.grabs < grabs_; ++worker.grabs)
      worker.Send(Type::kGrabJobAll);
  }

  absl::Status Answer(Peer& peer) {
    const ssize_t count = read(peer.socket.fd(), buffer_, sizeof buffer_);
    if (count <= 0) return absl::UnavailableError("the server has gone");
    std::string_view rest = peer.input.append(buffer_, count);
    for (Message message;
         (message = Decode(rest, kLargestPacket)).kind == Message::kPacket;
         rest.remove_prefix(message.size)) {
      if (!Handle(peer, message.packet)) {
        return absl::UnknownError(
            fmt::format("a wrong reply: {}", message.packet.body));
      }
    }
    peer.input.erase(0, peer.input.size() - rest.size());
    MR_RETURN_IF_ERROR(peer.socket.Write(peer.output));
    peer.output.clear();
    return absl::OkStatus();
  }

  bool Handle(Peer& peer, const Packet& packet) {
    switch (packet.type) {
      case Type::kJobCreated:
        if (background_) Finish(peer);
        return true;
      case Type::kWorkComplete:
        Finish(peer);
        return packet.last == payload_;
      case Type::kJobAssignUniq:
        peer.Send(Type::kWorkComplete, {packet.args[0], packet.last});
        --peer.grabs;
        [[fallthrough]];
      case Type::kNoop:
        GrabMore(peer);
        return true;
      case Type::kNoJob:
        if (--peer.grabs == 0) peer.Send(Type::kPreSleep);
        return true;
      default:
        return false;
    }
  }

  void Finish(Peer& client) {
    ++finished_;
    Submit(client);
  }

  const bool background_;
  const uint64_t jobs_;
  const uint64_t grabs_;
  const std::string payload_ = std::string(100, 'p');
  std::string unique_ = std::string(36, 'u');
  uint64_t submitted_ = 0;
  uint64_t finished_ = 0;
  char buffer_[64 << 10] = {};
};

}  // namespace
}  // namespace millrace::gearman

int main(int argc, char** argv) {
  using millrace::gearman::LeadingNumber;
  if (argc != 5 || !LeadingNumber(argv[1]) || !LeadingNumber(argv[3]) ||
      !LeadingNumber(argv[4])) {
    fmt::print(stderr,
               "usage: gearman_load PORT foreground|background JOBS GRABS\n");
    return 2;
  }
  millrace::gearman::Load load(std::string_view(argv[2]) == "background",
                               *LeadingNumber(argv[3]),
                               *LeadingNumber(argv[4]));
  const auto start = std::chrono::steady_clock::now();
  const absl::Status status =
      load.Run({"127.0.0.1", static_cast<uint16_t>(*LeadingNumber(argv[1]))});
  if (!status.ok()) {
    fmt::print(stderr, "gearman_load: {}\n", millrace::MessageOf(status));
    return 1;
  }
  const std::chrono::duration<double> took =
      std::chrono::steady_clock::now() - start;
  fmt::print("{}\n", took.count());
}
