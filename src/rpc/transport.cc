#include "rpc/transport.h"

#include <fmt/core.h>
#include <grpc/grpc.h>
#include <grpc/support/log.h>
#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>
#include <openssl/crypto.h>

#include <cstdlib>

#include "absl/synchronization/mutex.h"
#include "base/limits.h"
#include "rpc/address.h"
#include "rpc/credentials.h"
#include "rpc/listener.h"

namespace millrace {
namespace {

constexpr char kSecretHeader[] = "millrace-secret";

struct Argument {
  const char* name;
  int value;
};

// Each end finds a silent peer within the sum of the first two.
constexpr Argument kKeepalive[] = {
    {GRPC_ARG_KEEPALIVE_TIME_MS, 4000},
    {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 8000},
    {GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1},
    {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
};

constexpr Argument kServerArguments[] = {
    {GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0},  // Never hang up over pings.
    {GRPC_ARG_ALLOW_REUSEPORT, 0},         // Two jobs must not share a port.
    {GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 15000},
};

constexpr Argument kClientArguments[] = {
    {GRPC_ARG_ENABLE_HTTP_PROXY, 0},
    {GRPC_ARG_ENABLE_RETRIES, 0},
    {GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, -1},
    // A new channel must not inherit the backoff of one that failed.
    {GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1},
    {GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100},
    {GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000},
    // Despite its name, this is the time allowed for connecting.
    {GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 8000},
};

}  // namespace

void InitRpc() {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // Errors reach the user as statuses. gRPC's own log is for debugging.
  if (std::getenv("GRPC_VERBOSITY") == nullptr) {
    gpr_set_log_function([](gpr_log_func_args*) {});
  }
  // Resolve host names as every other program on the host does.
  setenv("GRPC_DNS_RESOLVER", "native", /*replace=*/0);
  // Never matched by a shutdown, which would only delay the exit.
  grpc_init();
}

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()),
          status.error_message()};
}

std::string ShortSocketPath(const File& folder, const std::string& name) {
  return fmt::format("/proc/self/fd/{}/{}", folder.fd(), name);
}

absl::StatusOr<std::unique_ptr<ServerPort>> ServerPort::Add(
    const Places& places, const JobAddress& job, const std::string& endpoint,
    grpc::ServerBuilder& builder) {
  auto port = std::make_unique<ServerPort>();
  port->secret_ = job.secret();
  RaiseFileLimit();  // Each worker has a connection.
  for (const auto [name, value] : kKeepalive) {
    builder.AddChannelArgument(name, value);
  }
  for (const auto [name, value] : kServerArguments) {
    builder.AddChannelArgument(name, value);
  }
  if (UsesTls(job)) {
    grpc::SslServerCredentialsOptions tls;
    tls.pem_key_cert_pairs.push_back({job.private_key(), job.certificate()});
    builder.AddListeningPort("dns:///" + endpoint,
                             grpc::SslServerCredentials(tls), &port->number_);
  } else {
    MR_ASSIGN_OR_RETURN(port->folder_, OpenSocketFolder(places, job));
    builder.AddListeningPort("unix:" + ShortSocketPath(port->folder_, endpoint),
                             grpc::InsecureServerCredentials());
  }
  return port;
}

bool ServerPort::Admits(const grpc::ServerContextBase& call) const {
  const auto& headers = call.client_metadata();
  const auto found = headers.find(kSecretHeader);
  return found != headers.end() && found->second.size() == secret_.size() &&
         CRYPTO_memcmp(found->second.data(), secret_.data(), secret_.size()) ==
             0;
}

absl::StatusOr<Connection> Connection::Open(const Places& places,
                                            const JobAddress& job,
                                            const std::string& endpoint) {
  Connection connection;
  connection.secret_ = job.secret();
  grpc::ChannelArguments arguments;
  for (const auto [name, value] : kKeepalive) arguments.SetInt(name, value);
  for (const auto [name, value] : kClientArguments) {
    arguments.SetInt(name, value);
  }
  if (UsesTls(job)) {
    arguments.SetSslTargetNameOverride(kCertificateName);
    connection.channel_ = grpc::CreateCustomChannel(
        "dns:///" + endpoint,
        grpc::SslCredentials({.pem_root_certs = job.certificate()}), arguments);
  } else {
    MR_ASSIGN_OR_RETURN(connection.folder_, OpenSocketFolder(places, job));
    connection.channel_ = grpc::CreateCustomChannel(
        "unix:" + ShortSocketPath(connection.folder_, endpoint),
        grpc::InsecureChannelCredentials(), arguments);
  }
  return connection;
}

void Connection::Authorize(grpc::ClientContext& call) const {
  call.AddMetadata(kSecretHeader, secret_);
}

}  // namespace millrace
