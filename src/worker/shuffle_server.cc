#include "worker/shuffle_server.h"

#include <grpcpp/server_builder.h>

#include "absl/random/random.h"
#include "base/limits.h"
#include "engine/format/map_output.h"
#include "proto/shuffle.grpc.pb.h"
#include "rpc/address.h"
#include "rpc/probe.h"
#include "rpc/transport.h"
#include "store/places.h"

namespace millrace {
namespace {

// A write waits while the reducer is behind, so a fetch holds little memory.
class ReplySink : public ByteSink {
 public:
  explicit ReplySink(grpc::ServerWriter<FetchReply>& writer)
      : writer_(writer) {}

  absl::Status Write(std::string_view bytes) override {
    constexpr size_t kWorthSending = 128 << 10;
    reply_.mutable_data()->append(bytes);
    if (reply_.data().size() < kWorthSending) return absl::OkStatus();
    const bool sent = writer_.Write(reply_);
    reply_.clear_data();
    return sent ? absl::OkStatus()
                : absl::CancelledError("the reducer is gone");
  }

  // What is left goes out together with the call's status.
  void Finish() { writer_.WriteLast(reply_, {}); }

 private:
  grpc::ServerWriter<FetchReply>& writer_;
  FetchReply reply_;
};

class GrpcShuffleServer : public ShuffleServer, private Shuffle::Service {
 public:
  explicit GrpcShuffleServer(std::string scratch_prefix)
      : scratch_prefix_(std::move(scratch_prefix)) {}

  ~GrpcShuffleServer() override {
    if (server_) server_->Shutdown(gpr_inf_past(GPR_CLOCK_MONOTONIC));
  }

  absl::Status Listen(const Places& places, const JobAddress& job) {
    std::string listen;
    if (UsesTls(job)) {
      MR_ASSIGN_OR_RETURN(const OwnHost host, FindOwnHost(job));
      name_ = host.advertise;
      listen = host.listen + ":0";
    } else {
      name_ = fmt::format("shuffle-{:016x}",
                          absl::Uniform<uint64_t>(absl::BitGen()));
      listen = name_;
    }
    grpc::ServerBuilder builder;
    MR_ASSIGN_OR_RETURN(port_, ServerPort::Add(places, job, listen, builder));
    server_ = builder.RegisterService(this).BuildAndStart();
    if (server_) return absl::OkStatus();
    return absl::UnavailableError("cannot serve map output on " + listen);
  }

  std::string endpoint() const override {
    const int number = port_->number();
    return number == 0 ? name_ : fmt::format("{}:{}", name_, number);
  }

 private:
  grpc::Status Fetch(grpc::ServerContext* call, const FetchRequest* request,
                     grpc::ServerWriter<FetchReply>* writer) override {
    if (!port_->Admits(*call)) {
      return {grpc::UNAUTHENTICATED, "the call lacks the job's secret"};
    }
    ReplySink out(*writer);
    const absl::Status status =
        ReadMapOutput(fmt::format("{}{}/{}", scratch_prefix_, endpoint(),
                                  AttemptFileName(request->attempt())),
                      request->partition(), out);
    // The one code that tells a reducer that the server itself is well.
    if (!status.ok()) return {grpc::DATA_LOSS, MessageOf(status)};
    out.Finish();
    return grpc::Status::OK;
  }

  const std::string scratch_prefix_;
  std::string name_;  // A host, or a socket in the job's folder.
  std::unique_ptr<ServerPort> port_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ShuffleServer>> ShuffleServer::Start(
    const Places& places, const JobAddress& job,
    const std::string& scratch_prefix) {
  KeepFreedMemory();
  auto server = std::make_unique<GrpcShuffleServer>(scratch_prefix);
  MR_RETURN_IF_ERROR(server->Listen(places, job));
  return server;
}

}  // namespace millrace
