// The coordinator's end of a connection: its socket and its address file.

#ifndef MILLRACE_RPC_LISTENER_H_
#define MILLRACE_RPC_LISTENER_H_

#include <memory>
#include <string>

#include "base/status.h"
#include "store/places.h"

namespace grpc {
class ServerBuilder;
class ServerContextBase;
}  // namespace grpc

namespace millrace {

// Call once in each process that uses gRPC, before anything else of it.
void InitRpc();

class Listener {
 public:
  // Sets `builder` up to listen on a unix socket in the job's folder or, given
  // HOST:PORT, on TLS. The caller holds the job's lock. A resumed job keeps its
  // certificate and secret, so running workers and shuffle servers stay valid.
  static absl::StatusOr<std::unique_ptr<Listener>> Create(
      const Places& places, const std::string& job_id,
      const std::string& listen, grpc::ServerBuilder& builder);

  virtual ~Listener() = default;

  // After BuildAndStart: writes the address file, and returns the address for a
  // message.
  virtual absl::StatusOr<std::string> Publish() = 0;
  // Removes the address file, which tells workers not to wait for a restart.
  virtual void Withdraw() = 0;
  // Whether the call carries the job's secret. Ask for every call.
  virtual bool Admits(const grpc::ServerContextBase& call) const = 0;
};

}  // namespace millrace

#endif  // MILLRACE_RPC_LISTENER_H_
