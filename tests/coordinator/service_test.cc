// A real mrcoordinator, and a worker played by hand that gets its calls wrong.

#include <gmock/gmock.h>
#include <grpcpp/channel.h>
#include <grpcpp/impl/client_unary_call.h>

#include "proto/coordinator.grpc.pb.h"
#include "rpc/address.h"
#include "rpc/listener.h"
#include "rpc/transport.h"
#include "store/places.h"
#include "support/process.h"

namespace millrace {
namespace {

class ServiceTest : public testing::Test {
 protected:
  struct Lease {
    TaskMessage Next() const {
      TaskMessage message;
      EXPECT_TRUE(reader->Read(&message));
      return message;
    }
    grpc::StatusCode End() const {
      TaskMessage message;
      EXPECT_FALSE(reader->Read(&message));
      return reader->Finish().error_code();
    }
    std::unique_ptr<grpc::ClientContext> context;
    std::unique_ptr<grpc::ClientReader<TaskMessage>> reader;
  };

  void SetUp() override {
    InitRpc();
    dir_.Write("a", "x\n");
    coordinator_.emplace(dir_.path(), "exec mrcoordinator -r 1 a");
    ASSERT_TRUE(
        WaitUntil([&] { return ReadAddress(Places(dir_.path())).ok(); }));
    const JobAddress address = *ReadAddress(Places(dir_.path()));
    connection_ =
        *Connection::Open(Places(dir_.path()), address, address.endpoint());
    stub_ = Coordinator::NewStub(connection_.channel());
    hello_.set_job_id(address.job_id());
    hello_.set_release(MILLRACE_VERSION);
    hello_.add_plugin()->set_content_hash("hash");
    hello_.mutable_plugin(0)->mutable_traits()->set_has_reduce(true);
    ASSERT_EQ(Register(hello_), grpc::OK);
  }

  std::unique_ptr<grpc::ClientContext> NewCall() const {
    auto context = std::make_unique<grpc::ClientContext>();
    context->set_deadline(std::chrono::system_clock::now() +
                          std::chrono::minutes(1));
    if (with_secret_) connection_.Authorize(*context);
    return context;
  }
  grpc::StatusCode Register(const RegisterRequest& request) {
    RegisterReply reply;
    const grpc::Status status =
        stub_->Register(NewCall().get(), request, &reply);
    if (status.ok()) epoch_ = reply.epoch();
    return status.error_code();
  }
  Lease Ask(uint64_t epoch) const {
    TaskRequest request;
    request.set_epoch(epoch);
    Lease lease = {NewCall()};
    lease.reader = stub_->TaskReceive(lease.context.get(), request);
    return lease;
  }
  grpc::StatusCode Report(const TaskReport& report) const {
    TaskReportReply reply;
    return stub_->TaskResult(NewCall().get(), report, &reply).error_code();
  }
  // Writes the attempt's file too.
  TaskReport SuccessOf(const AttemptId& attempt,
                       const std::string& output) const {
    dir_.Write(".millrace/attempts/" + AttemptFileName(attempt), output);
    TaskReport report;
    *report.mutable_attempt() = attempt;
    report.mutable_outcome()->mutable_success();
    return report;
  }

  // Checks that the job is where `map` left it, and brings it to its end.
  void ExpectJobGoesOn(const Lease& lease, const Task& map) const {
    const TaskReport success = SuccessOf(map.attempt(), "map output");
    EXPECT_EQ(Report(success), grpc::OK);
    EXPECT_EQ(lease.End(), grpc::OK);
    EXPECT_EQ(Report(success), grpc::OK);
    const Lease second = Ask(epoch_);
    const Task reduce = second.Next().task();
    EXPECT_EQ(reduce.attempt().serial(), map.attempt().serial() + 1);
    EXPECT_THAT(second.Next().map_outputs().serials(),
                testing::ElementsAre(map.attempt().serial()));
    EXPECT_EQ(Report(SuccessOf(reduce.attempt(), "result")), grpc::OK);
    EXPECT_EQ(coordinator_->Wait(), 0);
    EXPECT_EQ(ReadOutput(dir_.path()), "result");
  }

  TempDir dir_;
  mutable std::optional<Process> coordinator_;
  Connection connection_;
  std::unique_ptr<Coordinator::Stub> stub_;
  RegisterRequest hello_;
  uint64_t epoch_ = 0;
  bool with_secret_ = true;
};

TEST_F(ServiceTest, CallsWithoutTheSecretChangeNothing) {
  const Lease lease = Ask(epoch_);
  const Task map = lease.Next().task();
  TaskReport failure = SuccessOf(map.attempt(), "");
  failure.mutable_outcome()->mutable_failure()->set_kind(Failure::BAD_INPUT);
  with_secret_ = false;
  EXPECT_EQ(Register(hello_), grpc::UNAUTHENTICATED);
  EXPECT_EQ(Ask(epoch_).End(), grpc::UNAUTHENTICATED);
  EXPECT_EQ(Report(failure), grpc::UNAUTHENTICATED);
  with_secret_ = true;
  ExpectJobGoesOn(lease, map);
}

TEST_F(ServiceTest, MalformedAndOutOfRangeCallsChangeNothing) {
  const Lease lease = Ask(epoch_);
  const Task map = lease.Next().task();
  EXPECT_EQ(Register({}), grpc::FAILED_PRECONDITION);
  EXPECT_EQ(Ask(epoch_ + 1).End(), grpc::ABORTED);
  EXPECT_EQ(Report({}), grpc::OK);
  TaskReport report;
  report.mutable_outcome()->mutable_failure()->set_kind(Failure::BAD_INPUT);
  EXPECT_EQ(Report(report), grpc::OK);  // Of another epoch.
  report.mutable_attempt()->set_epoch(epoch_);
  report.mutable_attempt()->set_serial(1000);
  EXPECT_EQ(Report(report), grpc::OK);

  for (const char* method :
       {"/millrace.Coordinator/Register", "/millrace.Coordinator/TaskReceive",
        "/millrace.Coordinator/TaskResult"}) {
    const grpc::Slice garbage("\xff\xff\xff");
    grpc::ByteBuffer reply;
    EXPECT_FALSE(grpc::internal::BlockingUnaryCall(
                     connection_.channel().get(),
                     grpc::internal::RpcMethod(
                         method, grpc::internal::RpcMethod::NORMAL_RPC),
                     NewCall().get(), grpc::ByteBuffer(&garbage, 1), &reply)
                     .ok());
  }
  ExpectJobGoesOn(lease, map);
}

TEST_F(ServiceTest, ASuccessAfterItsLeaseBrokeIsNeverRead) {
  const Lease broken = Ask(epoch_);
  const Task first = broken.Next().task();
  broken.context->TryCancel();
  const Lease lease = Ask(epoch_);
  const Task map = lease.Next().task();
  EXPECT_EQ(Report(SuccessOf(first.attempt(), "late")), grpc::OK);
  ExpectJobGoesOn(lease, map);
}

TEST_F(ServiceTest, AWaitingWorkerHearsOfTheEndOnlyOnceTheOutputIsFinal) {
  const Lease map = Ask(epoch_);
  Report(SuccessOf(map.Next().task().attempt(), "map output"));
  const Lease reduce = Ask(epoch_);
  const Task task = reduce.Next().task();
  const Lease waiting = Ask(epoch_);
  Report(SuccessOf(task.attempt(), "result"));
  EXPECT_TRUE(waiting.Next().job_ended().succeeded());
  EXPECT_EQ(ReadOutput(dir_.path()) + dir_.Read("_SUCCESS"), "result");
}

}  // namespace
}  // namespace millrace
