#include "worker/coordinator_client.h"

#include <grpcpp/channel.h>

#include "proto/coordinator.grpc.pb.h"
#include "rpc/transport.h"

namespace millrace {
namespace {

// Asynchronous only so that a read can time out. At most one operation is
// pending, so tags carry no meaning.
class GrpcLease : public Lease {
 public:
  GrpcLease(const Connection& connection, Coordinator::Stub& stub,
            const TaskRequest& request) {
    connection.Authorize(call_);
    reader_ = stub.AsyncTaskReceive(&call_, request, &queue_, this);
    if (!Complete()) Finish();
  }

  ~GrpcLease() override {
    if (!end_) call_.TryCancel();
    while (!end_) GrpcLease::Next(std::nullopt);
    queue_.Shutdown();
    Complete();
  }

  std::optional<TaskMessage> Next(
      std::optional<std::chrono::milliseconds> patience) override {
    if (end_) return std::nullopt;
    if (!std::exchange(reading_, true)) reader_->Read(&message_, this);
    const gpr_timespec deadline =
        patience ? gpr_time_from_millis(patience->count(), GPR_TIMESPAN)
                 : gpr_inf_future(GPR_CLOCK_MONOTONIC);
    void* tag = nullptr;
    bool read = false;
    if (queue_.AsyncNext(&tag, &read, deadline) ==
        grpc::CompletionQueue::TIMEOUT) {
      return std::nullopt;
    }
    reading_ = false;
    if (read) return std::move(message_);
    Finish();
    return std::nullopt;
  }

  const std::optional<absl::Status>& end() const override { return end_; }

 private:
  // Waits for the pending operation, and says whether it worked.
  bool Complete() {
    void* tag = nullptr;
    bool worked = false;
    return queue_.Next(&tag, &worked) && worked;
  }

  void Finish() {
    grpc::Status status;
    reader_->Finish(&status, this);
    Complete();
    end_ = FromGrpc(status);
  }

  grpc::CompletionQueue queue_;
  grpc::ClientContext call_;
  std::unique_ptr<grpc::ClientAsyncReader<TaskMessage>> reader_;
  TaskMessage message_;
  bool reading_ = false;
  std::optional<absl::Status> end_;
};

class GrpcClient : public CoordinatorClient {
 public:
  explicit GrpcClient(Connection connection)
      : connection_(std::move(connection)), stub_(connection_.channel()) {}

  absl::StatusOr<RegisterReply> Register(
      const RegisterRequest& request) override {
    grpc::ClientContext call;
    connection_.Authorize(call);
    RegisterReply reply;
    MR_RETURN_IF_ERROR(FromGrpc(stub_.Register(&call, request, &reply)));
    return reply;
  }

  std::unique_ptr<Lease> RequestTask(const TaskRequest& request) override {
    return std::make_unique<GrpcLease>(connection_, stub_, request);
  }

  absl::Status Report(const TaskReport& report) override {
    grpc::ClientContext call;
    connection_.Authorize(call);
    TaskReportReply reply;
    return FromGrpc(stub_.TaskResult(&call, report, &reply));
  }

 private:
  const Connection connection_;
  Coordinator::Stub stub_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<CoordinatorClient>> CoordinatorClient::Open(
    const Places& places, const JobAddress& job) {
  MR_ASSIGN_OR_RETURN(Connection connection,
                      Connection::Open(places, job, job.endpoint()));
  return std::make_unique<GrpcClient>(std::move(connection));
}

}  // namespace millrace
