#include "gearman/server/server.h"

#include <fmt/core.h>
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <memory>
#include <utility>
#include <vector>

#include "base/limits.h"
#include "base/log.h"
#include "gearman/queue/queue_writer.h"
#include "gearman/server/admin.h"
#include "gearman/server/connection.h"
#include "gearman/server/job_table.h"

namespace millrace::gearman {
namespace {

using std::chrono::system_clock;

constexpr size_t kBytesPerRead = 256 << 10;
constexpr std::chrono::milliseconds kTick(100);
// Replies that are not urgent wait this long, or for this many bytes, to share
// a write. Under load that halves the system calls of a job.
constexpr timespec kLinger = {.tv_nsec = 1'000'000};
constexpr size_t kLingerBytes = 32 << 10;
// Jobs on their way to the disk are in memory twice.
constexpr size_t kMostChangeBytes = 4 << 20;

// The most that all connections together may hold in half-read requests and
// unsent replies.
size_t BufferBudget(const ServerOptions& options) {
  return 8 * std::max(options.max_packet, kBacklog);
}

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  return signals;
}

TableOptions TableOptionsFor(const ServerOptions& options) {
  constexpr size_t kLongestHost = 40;  // Clients allow a handle 63 bytes.
  char host[HOST_NAME_MAX + 1] = "";
  gethostname(host, sizeof host);
  // Jobs come more slowly than microseconds, so no restart repeats an id.
  const uint64_t first_id =
      system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  return {.handle_prefix = "H:" + std::string(host).substr(0, kLongestHost),
          .first_id = first_id,
          .tries = static_cast<uint32_t>(options.tries),
          .exceptions = options.exceptions,
          .round_robin = options.round_robin,
          .durable = options.state_dir.has_value(),
          .most_unsent = 2 * BufferBudget(options)};
}

// It uses epoll itself, to spend at most one read and one write on a connection
// in a turn, however many packets those carry.
class Server {
 public:
  Server(const ServerOptions& options, Listeners listeners, JobTable& table)
      : options_(options),
        facts_{getpid(), options.verbose},
        listeners_(std::move(listeners.sockets)),
        table_(table) {}

  absl::Status Run(std::optional<QueueFile> queue);

 private:
  void Watch(int operation, int fd, uint32_t events);
  void WatchListeners(bool accepting);
  void Dispatch(const epoll_event& event);
  void EndTurn();
  absl::Status Stop();

  void AcceptFrom(const File& listener);
  bool ParkIfCrowded(Connection& connection);
  void UnparkAll();
  void Read(Connection& connection);
  void Consume(Connection& connection, std::string_view fresh);
  void Handle(Connection& connection, const Message& message);
  void Refuse(Connection& connection, std::string_view reason);
  void Linger(Connection& connection);
  void Write(Connection& connection);
  void WatchAsNeeded(Connection& connection);
  void Close(Connection& connection, std::string_view complaint = "");

  void StartWrite();
  void FinishWrite();
  void KeepToBudget();
  void Sweep();

  const ServerOptions& options_;
  const ServerFacts facts_;
  std::vector<File> listeners_;
  JobTable& table_;
  File epoll_;
  File signals_;
  bool accepting_ = false;
  bool stopping_ = false;
  Clock::time_point now_;
  Clock::time_point next_sweep_;

  std::vector<std::unique_ptr<Connection>> connections_;  // By descriptor.
  std::vector<char> read_buffer_ = std::vector<char>(kBytesPerRead);
  size_t input_bytes_ = 0;                     // In all the connections.
  const Connection* has_the_floor_ = nullptr;  // The one that is not parked.
  File linger_timer_;
  absl::flat_hash_set<Connection*> lingering_;

  std::optional<QueueWriter> writer_;
  uint64_t batch_in_flight_ = 0;
  bool disk_failed_ = false;
  absl::flat_hash_set<Connection*> held_;  // Those that wait for the disk.
};

absl::Status Server::Run(std::optional<QueueFile> queue) {
  const sigset_t stop_signals = StopSignals();
  std::signal(SIGPIPE, SIG_IGN);
  signals_ = File(signalfd(-1, &stop_signals, SFD_CLOEXEC), "signals");
  epoll_ = File(epoll_create1(EPOLL_CLOEXEC), "epoll");
  linger_timer_ = File(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "a timer");
  if (!signals_.is_open() || !epoll_.is_open() || !linger_timer_.is_open()) {
    return ErrnoError("start", "the event loop");
  }
  Watch(EPOLL_CTL_ADD, signals_.fd(), EPOLLIN);
  Watch(EPOLL_CTL_ADD, linger_timer_.fd(), EPOLLIN | EPOLLET);
  WatchListeners(true);
  if (queue) {
    Watch(EPOLL_CTL_ADD, writer_.emplace(*std::move(queue)).done_fd(), EPOLLIN);
  }

  std::array<epoll_event, 256> events;
  while (!stopping_) {
    const int count =
        epoll_wait(epoll_.fd(), events.data(), events.size(), kTick.count());
    if (count < 0 && errno != EINTR) return ErrnoError("wait for", "sockets");
    now_ = Clock::now();
    table_.Advance(now_, system_clock::to_time_t(system_clock::now()));
    for (int i = 0; i < count; ++i) Dispatch(events[i]);
    EndTurn();
  }
  return Stop();
}

void Server::Watch(int operation, int fd, uint32_t events) {
  epoll_event event = {.events = events, .data = {.fd = fd}};
  epoll_ctl(epoll_.fd(), operation, fd, &event);
}

void Server::WatchListeners(bool accepting) {
  if (std::exchange(accepting_, accepting) == accepting) return;
  for (const File& listener : listeners_) {
    Watch(accepting ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, listener.fd(), EPOLLIN);
  }
}

void Server::Dispatch(const epoll_event& event) {
  const int fd = event.data.fd;
  if (std::cmp_less(fd, connections_.size()) && connections_[fd]) {
    if (event.events == EPOLLIN && ParkIfCrowded(*connections_[fd])) return;
    if (event.events & EPOLLOUT) Write(*connections_[fd]);
    if (event.events != EPOLLOUT && connections_[fd]) Read(*connections_[fd]);
    KeepToBudget();
  } else if (fd == linger_timer_.fd()) {
    for (Connection* each : std::exchange(lingering_, {})) Write(*each);
  } else if (fd == signals_.fd()) {
    stopping_ = true;
  } else if (writer_ && fd == writer_->done_fd()) {
    FinishWrite();
  } else {
    const auto listener = std::ranges::find(listeners_, fd, &File::fd);
    if (listener != listeners_.end()) AcceptFrom(*listener);
  }
}

void Server::EndTurn() {
  if (now_ >= next_sweep_) Sweep();
  if (has_the_floor_ && (has_the_floor_->input.size() < kBytesPerRead ||
                         now_ - has_the_floor_->last_moved > kTick)) {
    UnparkAll();
  }
  while (Session* session = table_.TakeNews()) {
    auto& connection = static_cast<Connection&>(*session);
    const bool urgent = std::exchange(connection.urgent, false) ||
                        connection.outbox.size() > kLingerBytes;
    urgent ? Write(connection) : Linger(connection);
  }
  if (table_.has_changes() && !disk_failed_) StartWrite();
  for (const std::string& warning : table_.TakeWarnings()) LogWarning(warning);
}

// Records which jobs have finished, so that they do not run again. The empty
// frame after that tells a damaged last frame from a torn one.
absl::Status Server::Stop() {
  if (!writer_) return absl::OkStatus();
  if (writer_->busy()) writer_->Finish().IgnoreError();  // It is tried again.
  StartWrite();
  MR_RETURN_IF_ERROR(writer_->Finish());
  StartWrite();
  return writer_->Finish();
}

void Server::AcceptFrom(const File& listener) {
  for (File socket; (socket = Accept(listener)).is_open();) {
    const int fd = socket.fd();
    connections_.resize(std::max<size_t>(connections_.size(), fd + 1));
    Connection& connection =
        *(connections_[fd] = std::make_unique<Connection>());
    connection.number = fd;
    connection.last_moved = now_;
    connection.address = socket.name();
    connection.socket = std::move(socket);
    table_.Connect(connection);
    Watch(EPOLL_CTL_ADD, fd, connection.events);
    if (options_.verbose == "INFO" || options_.verbose == "DEBUG") {
      LogInfo(fmt::format("connection {} from {}", fd, connection.address));
    }
  }
  if (errno == EMFILE || errno == ENFILE) {
    LogWarning(MessageOf(ErrnoError("accept on", listener.name())));
    WatchListeners(false);  // Until the next sweep.
  }
}

// When half-read packets crowd the buffers, large ones are read one at a time,
// so that each can finish.
bool Server::ParkIfCrowded(Connection& connection) {
  if (connection.input.size() < kBytesPerRead ||
      input_bytes_ < BufferBudget(options_) / 4)
    return false;
  if (has_the_floor_ == nullptr) has_the_floor_ = &connection;
  if (has_the_floor_ == &connection) return false;
  connection.parked = true;
  WatchAsNeeded(connection);
  return true;
}

void Server::UnparkAll() {
  if (std::exchange(has_the_floor_, nullptr) == nullptr) return;
  for (const auto& connection : connections_) {
    if (!connection || !std::exchange(connection->parked, false)) continue;
    connection->last_moved = now_;
    WatchAsNeeded(*connection);
  }
}

void Server::Read(Connection& connection) {
  const ssize_t count =
      recv(connection.socket.fd(), read_buffer_.data(), kBytesPerRead, 0);
  if (count < 0 && errno == EAGAIN) return;
  if (count < 0 || (count == 0 && connection.state == Connection::kEnded)) {
    return Close(connection);
  }
  if (count == 0) {
    connection.state = Connection::kEnded;
    connection.last_moved = now_;
    return Write(connection);
  }
  if (connection.state != Connection::kOpen) return;
  connection.last_moved = now_;
  Consume(connection, {read_buffer_.data(), static_cast<size_t>(count)});
}

// Handles the connection's input and then `fresh`, and keeps what is left.
void Server::Consume(Connection& connection, std::string_view fresh) {
  std::string& input = connection.input;
  input_bytes_ -= input.size();
  const bool in_place = input.empty();
  std::string_view rest = in_place ? fresh : input.append(fresh);
  while (!connection.backlogged()) {
    const Message message = Decode(rest, options_.max_packet);
    if (message.kind == Message::kIncomplete) break;
    Handle(connection, message);
    rest.remove_prefix(connection.state == Connection::kOpen ? message.size
                                                             : rest.size());
  }
  if (rest.empty()) {
    Recycle(input);
  } else if (in_place || rest.size() < input.size()) {
    std::string(rest).swap(input);
  }
  input_bytes_ += input.size();
}

void Server::Handle(Connection& connection, const Message& message) {
  switch (message.kind) {
    case Message::kPacket:
      return table_.Handle(connection, message.packet);
    case Message::kLine:
      // Else any web page could submit jobs through its reader's browser.
      if (message.line.ends_with(" HTTP/1.1")) break;
      return RunAdminCommand(message.line, facts_, table_, connection);
    case Message::kTooFewArguments:
      return table_.SendError(connection, "INVALID_PACKET",
                              "The packet has too few arguments");
    case Message::kTooLarge:
      table_.HandleOversized(connection, message.packet.type);
      return Refuse(connection,
                    fmt::format("the packet is over the server's --max-packet "
                                "of {} bytes",
                                options_.max_packet));
    default:
      break;
  }
  Refuse(connection, "this is not the Gearman protocol");
}

void Server::Refuse(Connection& connection, std::string_view reason) {
  LogWarning(fmt::format("refusing {}: {}", connection.address, reason));
  table_.SendError(connection, "INVALID_PACKET", reason);
  connection.state = Connection::kRefused;
}

void Server::Linger(Connection& connection) {
  const itimerspec once = {.it_value = kLinger};
  if (lingering_.empty())
    timerfd_settime(linger_timer_.fd(), 0, &once, nullptr);
  lingering_.insert(&connection);
}

void Server::Write(Connection& connection) {
  if (connection.overflowed) return Close(connection, "its replies do not fit");
  Outbox& outbox = connection.outbox;
  const int fd = connection.socket.fd();
  const bool was_backlogged = connection.backlogged();
  if (const std::string_view bytes = outbox.Sendable(); !bytes.empty()) {
    const ssize_t count = send(fd, bytes.data(), bytes.size(), 0);
    if (count < 0 && errno != EAGAIN) return Close(connection);
    if (count > 0) {
      table_.MarkSent(connection, count);
      connection.last_moved = now_;
    }
  }
  if (was_backlogged) Consume(connection, "");
  if (outbox.held()) held_.insert(&connection);
  connection.outruns_disk =
      outbox.held() && table_.change_bytes() > kMostChangeBytes;
  if (outbox.size() == 0) {
    if (connection.state == Connection::kEnded) return Close(connection);
    if (connection.state == Connection::kRefused) shutdown(fd, SHUT_WR);
  }

  WatchAsNeeded(connection);
}

void Server::WatchAsNeeded(Connection& connection) {
  uint32_t events = 0;
  if (!connection.backlogged() && !connection.parked &&
      !connection.outruns_disk && connection.state != Connection::kEnded) {
    events |= EPOLLIN;
  }
  if (!connection.outbox.Sendable().empty()) events |= EPOLLOUT;
  if (std::exchange(connection.events, events) != events) {
    Watch(EPOLL_CTL_MOD, connection.socket.fd(), events);
  }
}

void Server::Close(Connection& connection, std::string_view complaint) {
  if (!complaint.empty()) {
    LogWarning(fmt::format("dropping {}: {}", connection.address, complaint));
  }
  table_.Disconnect(connection);
  if (has_the_floor_ == &connection) UnparkAll();
  held_.erase(&connection);
  lingering_.erase(&connection);
  input_bytes_ -= connection.input.size();
  connections_[connection.socket.fd()].reset();
}

void Server::StartWrite() {
  if (writer_->busy()) return;
  batch_in_flight_ = table_.batch_number();
  writer_->Start(table_.TakeChanges());
}

void Server::FinishWrite() {
  const absl::Status status = writer_->Finish();
  if (std::exchange(disk_failed_, !status.ok()) != disk_failed_) {
    table_.set_storage_error(disk_failed_ ? std::optional(MessageOf(status))
                                          : std::nullopt);
    disk_failed_ ? LogError("refusing background jobs: " + MessageOf(status))
                 : LogInfo("accepting background jobs again");
  }
  const uint64_t stored = batch_in_flight_;
  if (table_.has_changes() && !disk_failed_) StartWrite();
  for (Connection* connection : std::exchange(held_, {})) {
    if (disk_failed_) {
      // Its jobs may have started, so neither yes nor no would be true.
      Close(*connection, "its jobs could not be stored");
    } else {
      connection->outbox.Release(stored);
      Write(*connection);
    }
  }
}

// Drops the connections that have held the most for the longest.
void Server::KeepToBudget() {
  while (input_bytes_ + table_.unsent_bytes() > BufferBudget(options_)) {
    const auto worst = std::ranges::max_element(
        connections_, {}, [&](const std::unique_ptr<Connection>& connection) {
          if (!connection) return 0.0;
          const std::chrono::duration<double> still =
              connection->StillFor(now_) + kTick;
          return still.count() * connection->buffered();
        });
    Close(**worst, "the server's buffers are full");
  }
}

void Server::Sweep() {
  next_sweep_ = now_ + std::chrono::seconds(1);
  WatchListeners(true);
  if (disk_failed_) StartWrite();
  // malloc keeps what was freed, unless that is at the very end of the heap.
  if (table_.ShrinkIfDrained()) malloc_trim(0);
  for (const auto& connection : connections_) {
    if (!connection || connection->StillFor(now_) < options_.stall_timeout) {
      continue;
    }
    if (connection->state != Connection::kOpen) {
      Close(*connection);
    } else if (connection->backlogged()) {
      Close(*connection, "it does not read its replies");
    } else if (!connection->input.empty()) {
      Close(*connection, "it stopped in the middle of a request");
    }
  }
}

}  // namespace

absl::Status Serve(const ServerOptions& options, Listeners listeners,
                   const std::function<absl::Status()>& on_ready) {
  RaiseFileLimit();
  JobTable table(TableOptionsFor(options));
  std::optional<QueueFile> queue;
  if (options.state_dir) {
    MR_ASSIGN_OR_RETURN(
        queue, QueueFile::Open(*options.state_dir,
                               std::bind_front(&JobTable::Restore, &table)));
  }
  // Whoever hears that the server is ready may stop it at once.
  const sigset_t stop_signals = StopSignals();
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  MR_RETURN_IF_ERROR(on_ready());
  return Server(options, std::move(listeners), table).Run(std::move(queue));
}

}  // namespace millrace::gearman
