// Serves the page and its JSON over HTTP, to those who know a random path.

#ifndef MILLRACE_STATUS_STATUS_SERVER_H_
#define MILLRACE_STATUS_STATUS_SERVER_H_

#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/file.h"
#include "base/status.h"
#include "status/snapshot.h"

struct event;
struct event_base;
struct evhttp;
struct evhttp_request;

namespace millrace {

// The page always has a request for status.json?wait=SECONDS open, which is
// answered early when the job ends. So it sees the end without holding it up.
class StatusServer {
 public:
  // `address` is [HOST:]PORT. The host defaults to loopback; port 0 picks one.
  static absl::StatusOr<std::unique_ptr<StatusServer>> Start(
      const std::string& address, SnapshotSource source);

  ~StatusServer() { Stop(); }

  const std::string& url() const { return url_; }

  // Ends the server's thread. Requests stay open for Finish.
  void Stop();
  // After Stop: answers them, which a slow reader may draw out to a second.
  void Finish(const JobSnapshot& last);

 private:
  template <typename T>
  using Owned = std::unique_ptr<T, void (*)(T*)>;

  struct Waiting {
    evhttp_request* request;
    int seconds;
  };

  explicit StatusServer(SnapshotSource source);

  absl::Status Listen(const std::string& address);
  void Route(evhttp_request* request);
  // Takes `seconds` off every wait, and answers those that are over.
  void AnswerWaiting(int seconds);
  void Reply(evhttp_request* request, int code, const char* type,
             std::string_view body);

  SnapshotSource source_;
  std::string root_;  // "/SECRET/"
  std::string url_;
  std::vector<Waiting> waiting_;
  int unsent_replies_ = 0;

  File stop_signal_;
  Owned<event_base> loop_;
  Owned<evhttp> http_;
  Owned<event> tick_or_stop_;
  std::thread thread_;  // While it runs, only it touches the above.
};

}  // namespace millrace

#endif  // MILLRACE_STATUS_STATUS_SERVER_H_
