#include "status/status_server.h"

#include <fmt/core.h>
#include <httplib.h>
#include <openssl/crypto.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "status/report.h"

namespace millrace {
namespace {

constexpr int kLongestWaitSeconds = 60;

struct Address {
  std::string host = "127.0.0.1";
  int port = 0;
};

absl::StatusOr<Address> ParseAddress(const std::string& text) {
  Address address;
  const size_t colon = text.rfind(':');
  if (colon != std::string::npos && colon > 0) {
    address.host = text.substr(0, colon);
    std::erase_if(address.host, [](char c) { return c == '[' || c == ']'; });
  }
  if (!absl::SimpleAtoi(text.substr(colon + 1), &address.port) ||
      address.port < 0 || address.port > 65535) {
    return absl::InvalidArgumentError(
        fmt::format("--http {}: expected PORT or HOST:PORT", text));
  }
  return address;
}

// The name under which a browser finds a server that listens on `host`.
std::string HostInUrl(const std::string& host) {
  if (host == "0.0.0.0" || host == "::") {
    std::array<char, HOST_NAME_MAX + 1> name = {};
    gethostname(name.data(), HOST_NAME_MAX);
    return name.data();
  }
  return host.find(':') == std::string::npos ? host : "[" + host + "]";
}

}  // namespace

absl::StatusOr<std::unique_ptr<StatusServer>> StatusServer::Start(
    const std::string& address, SnapshotSource source) {
  std::unique_ptr<StatusServer> server(new StatusServer(std::move(source)));
  MR_RETURN_IF_ERROR(server->Listen(address));
  return server;
}

StatusServer::StatusServer(SnapshotSource source)
    : http_(std::make_unique<httplib::Server>()), source_(std::move(source)) {
  // The default, SO_REUSEPORT, would let two jobs share a port.
  http_->set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  // The job's exit waits for open connections.
  http_->set_keep_alive_max_count(1);
  http_->set_keep_alive_timeout(1);
  http_->set_read_timeout(1);
  http_->set_default_headers({{"Cache-Control", "no-store"},
                              {"Referrer-Policy", "no-referrer"},
                              {"X-Content-Type-Options", "nosniff"}});
  // Answering before routing means that no request's body is ever read.
  http_->set_pre_routing_handler([this](const auto& request, auto& response) {
    Answer(request, response);
    return httplib::Server::HandlerResponse::Handled;
  });
}

StatusServer::~StatusServer() {
  {
    const std::lock_guard lock(mutex_);
    source_ = nullptr;
    ended_ = true;
  }
  ended_changed_.notify_all();
  http_->stop();
  if (thread_.joinable()) thread_.join();
}

absl::Status StatusServer::Listen(const std::string& address) {
  MR_ASSIGN_OR_RETURN(Address where, ParseAddress(address));
  std::string secret(16, '\0');
  if (getentropy(secret.data(), secret.size()) != 0) {
    return ErrnoError("draw a secret for", "--http");
  }
  root_ = "/" + absl::BytesToHexString(secret) + "/";

  errno = EADDRNOTAVAIL;  // Stands if the host's name does not resolve.
  if (where.port == 0) {
    where.port = http_->bind_to_any_port(where.host);
  } else if (!http_->bind_to_port(where.host, where.port)) {
    where.port = -1;
  }
  if (where.port < 0) return ErrnoError("serve the status page on", address);
  url_ =
      fmt::format("http://{}:{}{}", HostInUrl(where.host), where.port, root_);

  thread_ = std::thread([this] { http_->listen_after_bind(); });
  // Until then, stop() would do nothing.
  while (!http_->is_running()) std::this_thread::yield();
  return absl::OkStatus();
}

void StatusServer::DropSource() {
  const std::lock_guard lock(mutex_);
  source_ = nullptr;
}

void StatusServer::SetLast(const JobSnapshot& last) {
  const std::lock_guard lock(mutex_);
  last_ = last;
  ended_ = true;
  ended_changed_.notify_all();
}

// httplib compresses a body of type text/* or plain application/json with
// Brotli at its slowest level, on the job's cores. Neither answer here is one.
void StatusServer::Answer(const httplib::Request& request,
                          httplib::Response& response) {
  response.status = 404;
  if (request.method != "GET" || request.path.size() < root_.size() ||
      CRYPTO_memcmp(request.path.data(), root_.data(), root_.size()) != 0) {
    return;
  }
  const std::string name = request.path.substr(root_.size());
  if (name.empty()) {
    const std::string page = StatusPage("null");
    response.status = 200;
    response.set_content_provider(
        page.size(), "text/html; charset=utf-8",
        [page](size_t offset, size_t length, httplib::DataSink& sink) {
          return offset + length <= page.size() &&
                 sink.write(page.data() + offset, length);
        });
  } else if (name == "status.json") {
    int wait = 0;
    if (!absl::SimpleAtoi(request.get_param_value("wait"), &wait)) wait = 0;
    const std::optional<JobSnapshot> job = AwaitSnapshot(wait);
    response.status = job ? 200 : 503;
    response.set_content(job ? SnapshotJson(*job) : "null",
                         "application/json; charset=utf-8");
  }
}

std::optional<JobSnapshot> StatusServer::AwaitSnapshot(int wait_seconds) {
  const std::chrono::seconds wait(
      std::clamp(wait_seconds, 0, kLongestWaitSeconds));
  const auto ended = [this] { return ended_; };
  std::unique_lock lock(mutex_);
  ended_changed_.wait_for(lock, wait, ended);
  if (source_) return source_(/*detailed=*/true);
  ended_changed_.wait(lock, ended);
  return last_;
}

}  // namespace millrace
