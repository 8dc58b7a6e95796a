// Workers with the real coordinator over TLS: who gets in, joining and leaving.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <grpcpp/create_channel.h>

#include <csignal>
#include <filesystem>

#include "proto/coordinator.grpc.pb.h"
#include "proto/shuffle.grpc.pb.h"
#include "rpc/address.h"
#include "rpc/listener.h"
#include "rpc/transport.h"
#include "support/process.h"

namespace millrace {
namespace {

namespace fs = std::filesystem;
using ::testing::Each;
using ::testing::Ne;

class ClusterTest : public ::testing::Test {
 protected:
  // The last map waits for the file "go".
  ClusterTest() {
    InitRpc();
    // Lines of eight bytes, so that each is a split.
    dir_.Write("in", "aaaaaaa\nbbbbbbb\naaaaaaa\npid\nawait go\n");
    coordinator_.emplace(dir_.path(),
                         "exec mrcoordinator -o out -r 3 --split-size 8 "
                         "--listen 127.0.0.1:0 in");
    EXPECT_TRUE(WaitUntil([&] { return ReadAddress(Places(out_)).ok(); }));
  }

  std::unique_ptr<Process> StartWorker(const std::string& scratch) {
    fs::remove(dir_.Path("pids"));
    return std::make_unique<Process>(
        dir_.path(),
        fmt::format("exec mrworker --job out --scratch {} {}/obedient.so",
                    scratch, WORKER_TEST_PLUGINS));
  }

  void AwaitHeldOutput(const std::string& scratch) const {
    ASSERT_TRUE(WaitUntil([&] { return fs::exists(dir_.Path("pids")); }));
    ASSERT_TRUE(WaitUntil([&] {
      return RunShell(dir_.path(), "ls " + scratch + "/*/*-[0-9]").status == 0;
    }));
  }

  void ExpectTheRightResult(Process& worker) {
    dir_.Write("go", "");
    EXPECT_EQ(coordinator_->Wait(), 0) << coordinator_->err();
    EXPECT_EQ(worker.Wait(), 0) << worker.err();
    EXPECT_THAT(SortedLines(ReadOutput(out_)),
                ::testing::ElementsAre("aaaaaaa 2", "await go 1", "bbbbbbb 1",
                                       "pid 1"));
  }

  const TempDir dir_;
  const std::string out_ = dir_.Path("out");
  std::optional<Process> coordinator_;
};

// The answer of each RPC to a caller that `authorize`s its calls.
std::vector<grpc::StatusCode> CallEverything(
    const std::shared_ptr<grpc::Channel>& coordinator,
    const std::shared_ptr<grpc::Channel>& shuffle,
    const std::function<void(grpc::ClientContext&)>& authorize) {
  grpc::ClientContext calls[4];
  for (grpc::ClientContext& call : calls) authorize(call);
  Coordinator::Stub stub(coordinator);
  Shuffle::Stub shuffle_stub(shuffle);
  RegisterReply registration;
  TaskReportReply receipt;
  return {stub.Register(&calls[0], {}, &registration).error_code(),
          stub.TaskReceive(&calls[1], {})->Finish().error_code(),
          stub.TaskResult(&calls[2], {}, &receipt).error_code(),
          shuffle_stub.Fetch(&calls[3], {})->Finish().error_code()};
}

TEST_F(ClusterTest, BothServicesRefusePeersWithoutTheSecret) {
  const auto worker = StartWorker("scratch");
  AwaitHeldOutput("scratch");
  const JobAddress job = ReadAddress(Places(out_)).value();
  const std::string folder =
      fs::directory_iterator(dir_.Path("scratch"))->path();
  const std::string server = folder.substr(folder.rfind('-') + 1);
  const Connection coordinator =
      Connection::Open(Places(out_), job, job.endpoint()).value();
  const Connection shuffle =
      Connection::Open(Places(out_), job, server).value();

  const auto call_with = [&](const std::string& secret) {
    JobAddress guess = job;
    guess.set_secret(secret);
    const Connection holder =
        Connection::Open(Places(out_), guess, server).value();
    return CallEverything(coordinator.channel(), shuffle.channel(),
                          [&](grpc::ClientContext& call) {
                            if (!secret.empty()) holder.Authorize(call);
                          });
  };
  EXPECT_THAT(call_with(""), Each(grpc::UNAUTHENTICATED));
  EXPECT_THAT(call_with(job.secret().substr(1)), Each(grpc::UNAUTHENTICATED));
  EXPECT_THAT(call_with(std::string(job.secret().size(), '0')),
              Each(grpc::UNAUTHENTICATED));
  EXPECT_THAT(call_with(job.secret()), Each(Ne(grpc::UNAUTHENTICATED)));

  grpc::ChannelArguments direct;
  direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto without_tls = [&](const std::string& endpoint) {
    return grpc::CreateCustomChannel(
        endpoint, grpc::InsecureChannelCredentials(), direct);
  };
  EXPECT_THAT(CallEverything(
                  without_tls(job.endpoint()), without_tls(server),
                  [&](grpc::ClientContext& call) { shuffle.Authorize(call); }),
              Each(grpc::UNAVAILABLE));
  ExpectTheRightResult(*worker);
}

TEST_F(ClusterTest, WorkersJoinAndLeaveWithTheirMapOutput) {
  const auto leaves = StartWorker("first");
  AwaitHeldOutput("first");
  leaves->Signal(SIGTERM);
  EXPECT_EQ(leaves->Wait(), 128 + SIGTERM);

  const auto dies = StartWorker("second");
  ASSERT_TRUE(WaitUntil([&] { return fs::exists(dir_.Path("pids")); }));
  dies->SignalGroup(SIGKILL);

  const auto stays = StartWorker("third");
  ExpectTheRightResult(*stays);
  EXPECT_TRUE(fs::is_empty(dir_.Path("first")));
  EXPECT_TRUE(fs::is_empty(dir_.Path("third")));
}

}  // namespace
}  // namespace millrace
