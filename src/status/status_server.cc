#include "status/status_server.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <openssl/crypto.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>

#include "absl/strings/escaping.h"
#include "base/host_port.h"
#include "status/report.h"

namespace millrace {
namespace {

constexpr timeval kOneSecond = {.tv_sec = 1};
constexpr int kLongestWaitSeconds = 60;

// The name under which a browser finds a server that listens on `host`.
std::string HostInUrl(const std::string& host) {
  if (host == "0.0.0.0" || host == "::") {
    std::array<char, HOST_NAME_MAX + 1> name = {};
    gethostname(name.data(), HOST_NAME_MAX);
    return name.data();
  }
  return HostPort{host}.BracketedHost();
}

int PortOf(evhttp_bound_socket* socket) {
  sockaddr_in6 address = {};  // IPv4 has its port in the same place.
  socklen_t size = sizeof address;
  getsockname(evhttp_bound_socket_get_fd(socket),
              reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

int SecondsToWait(const char* query) {
  constexpr std::string_view kName = "wait=";
  int seconds = 0;
  const bool given = query && std::string_view(query).starts_with(kName) &&
                     absl::SimpleAtoi(query + kName.size(), &seconds);
  return given ? std::clamp(seconds, 0, kLongestWaitSeconds) : 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<StatusServer>> StatusServer::Start(
    const std::string& address, SnapshotSource source) {
  std::signal(SIGPIPE, SIG_IGN);  // Or closing a tab could end the job.
  std::unique_ptr<StatusServer> server(new StatusServer(std::move(source)));
  MR_RETURN_IF_ERROR(server->Listen(address));
  server->thread_ = std::thread(event_base_dispatch, server->loop_.get());
  return server;
}

StatusServer::StatusServer(SnapshotSource source)
    : source_(std::move(source)),
      stop_signal_(eventfd(0, EFD_CLOEXEC), "the status server's stop signal"),
      loop_(event_base_new(), event_base_free),
      http_(evhttp_new(loop_.get()), evhttp_free),
      tick_or_stop_(nullptr, event_free) {
  evhttp_set_allowed_methods(http_.get(), EVHTTP_REQ_GET);
  evhttp_set_max_headers_size(http_.get(), 64 << 10);
  evhttp_set_max_body_size(http_.get(), 0);
  evhttp_set_timeout(http_.get(), 2 * kLongestWaitSeconds);
  evhttp_set_gencb(
      http_.get(),
      [](evhttp_request* request, void* self) {
        static_cast<StatusServer*>(self)->Route(request);
      },
      this);
  tick_or_stop_.reset(event_new(
      loop_.get(), stop_signal_.fd(), EV_READ | EV_PERSIST,
      [](int, short cause, void* self) {
        auto& server = *static_cast<StatusServer*>(self);
        if (cause & EV_READ) {
          event_base_loopbreak(server.loop_.get());
        } else {
          server.AnswerWaiting(1);
        }
      },
      this));
}

absl::Status StatusServer::Listen(const std::string& address) {
  MR_ASSIGN_OR_RETURN(const HostPort where,
                      HostPort::Parse(address, "127.0.0.1"));
  std::string secret(16, '\0');
  errno = EADDRNOTAVAIL;  // Stands if the host's name does not resolve.
  evhttp_bound_socket* const socket = evhttp_bind_socket_with_handle(
      http_.get(), where.host.c_str(), where.port);
  if (!socket || getentropy(secret.data(), secret.size()) != 0 ||
      event_add(tick_or_stop_.get(), &kOneSecond) != 0) {
    return ErrnoError("serve the status page on", address);
  }
  root_ = "/" + absl::BytesToHexString(secret) + "/";
  url_ = fmt::format("http://{}:{}{}", HostInUrl(where.host), PortOf(socket),
                     root_);
  return absl::OkStatus();
}

void StatusServer::Stop() {
  if (!thread_.joinable()) return;
  eventfd_write(stop_signal_.fd(), 1);
  thread_.join();
  tick_or_stop_.reset();
}

void StatusServer::Finish(const JobSnapshot& last) {
  source_ = [&last](bool) { return last; };
  event_base_loop(loop_.get(), EVLOOP_NONBLOCK);  // Takes in late requests.
  AnswerWaiting(kLongestWaitSeconds);
  event_base_loopexit(loop_.get(), &kOneSecond);
  while (unsent_replies_ > 0 && !event_base_got_exit(loop_.get())) {
    event_base_loop(loop_.get(), EVLOOP_ONCE);
  }
}

void StatusServer::Route(evhttp_request* request) {
  const evhttp_uri* const uri = evhttp_request_get_evhttp_uri(request);
  const char* const path = evhttp_uri_get_path(uri);
  const auto is =
      [this, asked = std::string_view(path ? path : "")](const char* name) {
        const std::string known = root_ + name;
        return asked.size() == known.size() &&
               CRYPTO_memcmp(asked.data(), known.data(), known.size()) == 0;
      };
  if (is("")) {
    Reply(request, HTTP_OK, "text/html; charset=utf-8", StatusPage("null"));
  } else if (is("status.json")) {
    waiting_.push_back({request, SecondsToWait(evhttp_uri_get_query(uri))});
    AnswerWaiting(0);
  } else {
    Reply(request, HTTP_NOTFOUND, "text/plain",
          "Use the whole address that the job printed.\n");
  }
}

void StatusServer::AnswerWaiting(int seconds) {
  std::string json;
  for (Waiting& waiting : waiting_) {
    waiting.seconds -= seconds;
    if (waiting.seconds > 0) continue;
    if (json.empty()) json = SnapshotJson(source_(/*detailed=*/true));
    Reply(waiting.request, HTTP_OK, "application/json", json);
  }
  std::erase_if(waiting_,
                [](const Waiting& waiting) { return waiting.seconds <= 0; });
}

void StatusServer::Reply(evhttp_request* request, int code, const char* type,
                         std::string_view body) {
  evkeyvalq* const headers = evhttp_request_get_output_headers(request);
  evhttp_add_header(headers, "Content-Type", type);
  evhttp_add_header(headers, "Cache-Control", "no-store");
  evhttp_add_header(headers, "Connection", "close");
  evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
  evbuffer_add(evhttp_request_get_output_buffer(request), body.data(),
               body.size());
  // The connection closes when the reply is out, or when the reader has gone.
  if (evhttp_connection* connection = evhttp_request_get_connection(request)) {
    ++unsent_replies_;
    evhttp_connection_set_closecb(
        connection,
        [](evhttp_connection*, void* count) { --*static_cast<int*>(count); },
        &unsent_replies_);
  }
  evhttp_send_reply(request, code, nullptr, nullptr);
}

}  // namespace millrace
