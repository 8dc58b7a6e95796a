// Both ends of a connection within a job: a unix socket in the job's folder, or
// TLS. Either way each call carries the job's secret.

#ifndef MILLRACE_RPC_TRANSPORT_H_
#define MILLRACE_RPC_TRANSPORT_H_

#include <memory>
#include <string>

#include "base/file.h"
#include "proto/address.pb.h"
#include "store/places.h"

namespace grpc {
class Channel;
class ClientContext;
class ServerBuilder;
class ServerContextBase;
class Status;
}  // namespace grpc

namespace millrace {

absl::Status FromGrpc(const grpc::Status& status);

// A path to a socket in the open folder that fits in a socket address, however
// deep the folder is. It is valid in this process while `folder` is open.
std::string ShortSocketPath(const File& folder, const std::string& name);

// Where a server listens. It must outlive the server.
class ServerPort {
 public:
  // `endpoint` is of the same form as JobAddress.endpoint; port 0 picks one.
  static absl::StatusOr<std::unique_ptr<ServerPort>> Add(
      const Places& places, const JobAddress& job, const std::string& endpoint,
      grpc::ServerBuilder& builder);

  // The TCP port, after BuildAndStart.
  int number() const { return number_; }
  // Whether the call carries the job's secret. Ask for every call.
  bool Admits(const grpc::ServerContextBase& call) const;

 private:
  File folder_;
  std::string secret_;
  int number_ = 0;
};

// A client's end. It connects at the first call, and calls fail at once when
// connecting has failed; to try again without delay, open another.
class Connection {
 public:
  static absl::StatusOr<Connection> Open(const Places& places,
                                         const JobAddress& job,
                                         const std::string& endpoint);

  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  // Adds the job's secret. Do this for every call.
  void Authorize(grpc::ClientContext& call) const;

 private:
  File folder_;
  std::string secret_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace millrace

#endif  // MILLRACE_RPC_TRANSPORT_H_
