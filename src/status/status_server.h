// Serves the page and its JSON over HTTP, to those who know a random path.

#ifndef MILLRACE_STATUS_STATUS_SERVER_H_
#define MILLRACE_STATUS_STATUS_SERVER_H_

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/status.h"
#include "status/snapshot.h"

namespace httplib {
class Server;
struct Request;
struct Response;
}  // namespace httplib

namespace millrace {

// The page always has a request for status.json?wait=SECONDS open, which is
// answered early when the job ends. So it sees the end, and nobody waits for
// it.
class StatusServer {
 public:
  // `address` is [HOST:]PORT. The host defaults to loopback; port 0 picks one.
  static absl::StatusOr<std::unique_ptr<StatusServer>> Start(
      const std::string& address, SnapshotSource source);

  ~StatusServer();

  const std::string& url() const { return url_; }

  // The source is not called after this; requests wait for SetLast.
  void DropSource();
  void SetLast(const JobSnapshot& last);

 private:
  explicit StatusServer(SnapshotSource source);

  absl::Status Listen(const std::string& address);
  void Answer(const httplib::Request& request, httplib::Response& response);
  // None if the server closes without a last snapshot.
  std::optional<JobSnapshot> AwaitSnapshot(int wait_seconds);

  std::unique_ptr<httplib::Server> http_;
  std::string root_;  // "/SECRET/"
  std::string url_;

  std::mutex mutex_;
  std::condition_variable ended_changed_;
  SnapshotSource source_;
  std::optional<JobSnapshot> last_;
  bool ended_ = false;

  std::thread thread_;
};

}  // namespace millrace

#endif  // MILLRACE_STATUS_STATUS_SERVER_H_
