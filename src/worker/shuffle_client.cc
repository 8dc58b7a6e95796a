#include "worker/shuffle_client.h"

#include <grpcpp/channel.h>

#include "base/limits.h"
#include "proto/shuffle.grpc.pb.h"

namespace millrace {
namespace {

class GrpcDownload : public Download {
 public:
  GrpcDownload(std::shared_ptr<const Connection> connection, std::string server,
               const FetchRequest& request)
      : connection_(std::move(connection)),
        server_(std::move(server)),
        stub_(connection_->channel()) {
    connection_->Authorize(call_);
    reader_ = stub_.Fetch(&call_, request);
  }

  ~GrpcDownload() override {
    if (finished_) return;
    call_.TryCancel();
    reader_->Finish();
  }

  absl::Status CopyTo(ByteSink& out) override {
    for (FetchReply reply; reader_->Read(&reply);) {
      MR_RETURN_IF_ERROR(out.Write(reply.data()));
    }
    finished_ = true;
    absl::Status status = FromGrpc(reader_->Finish());
    if (!status.ok() && !absl::IsDataLoss(status)) {
      status = absl::UnavailableError(status.message());
    }
    return WithContext(status, "cannot fetch from " + server_);
  }

 private:
  const std::shared_ptr<const Connection> connection_;
  const std::string server_;
  Shuffle::Stub stub_;
  grpc::ClientContext call_;
  std::unique_ptr<grpc::ClientReader<FetchReply>> reader_;
  bool finished_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Download>> ShuffleClient::Start(
    const std::string& server, const AttemptId& attempt, uint32_t partition) {
  std::shared_ptr<const Connection>& connection = connections_[server];
  if (!connection) {
    KeepFreedMemory();
    MR_ASSIGN_OR_RETURN(Connection opened,
                        Connection::Open(places_, job_, server));
    connection = std::make_shared<const Connection>(std::move(opened));
  }
  FetchRequest request;
  *request.mutable_attempt() = attempt;
  request.set_partition(partition);
  return std::make_unique<GrpcDownload>(connection, server, request);
}

}  // namespace millrace
