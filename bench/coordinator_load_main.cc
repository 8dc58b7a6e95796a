// How much one mrcoordinator can take: simulated workers, each on a TLS
// connection of its own over loopback, finish every task at once.
//
//   coordinator_load [--workers 1000] [--maps 100000] [--reducers 1000]

#include <fmt/core.h>
#include <grpcpp/channel.h>
#include <grpcpp/completion_queue.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <deque>
#include <filesystem>
#include <fstream>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/start.h"
#include "cli/command_line.h"
#include "coordinator/call_queue.h"
#include "proto/coordinator.grpc.pb.h"
#include "rpc/address.h"
#include "rpc/listener.h"
#include "rpc/transport.h"
#include "store/places.h"

namespace millrace {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

struct Load {
  int workers = 1000;
  int maps = 100'000;
  int reducers = 1000;

  std::string dir;
  grpc::CompletionQueue queue;
  int workers_left = 0;
  int tasks_done = 0;
  size_t largest_message = 0;
  Clock::time_point reduces_started;
};

class SimulatedWorker {
 public:
  SimulatedWorker(Load& load, Connection connection, int number)
      : load_(load),
        connection_(std::move(connection)),
        stub_(Coordinator::NewStub(connection_.channel())),
        server_(fmt::format("host-{:02}.cluster.example:40000", number % 20)) {}

  absl::Status Register(const std::string& job_id) {
    RegisterRequest request;
    request.set_release(MILLRACE_VERSION);
    request.set_job_id(job_id);
    request.add_plugin()->set_content_hash("simulated");
    request.mutable_plugin(0)->mutable_traits()->set_has_reduce(true);
    RegisterReply reply;
    MR_RETURN_IF_ERROR(
        FromGrpc(stub_->Register(NewCall().get(), request, &reply)));
    request_.set_epoch(reply.epoch());
    return absl::OkStatus();
  }

  void AskForTask() {
    lease_.reset();
    lease_call_ = NewCall();
    lease_ = stub_->AsyncTaskReceive(lease_call_.get(), request_, &load_.queue,
                                     Then([this](bool /*ok*/) { Read(); }));
  }

 private:
  std::unique_ptr<grpc::ClientContext> NewCall() const {
    auto call = std::make_unique<grpc::ClientContext>();
    connection_.Authorize(*call);
    return call;
  }

  void Read() {
    lease_->Read(&message_,
                 Then([this](bool ok) { ok ? OnMessage() : OnEnd(); }));
  }

  void OnMessage() {
    load_.largest_message =
        std::max(load_.largest_message, message_.ByteSizeLong());
    if (message_.has_job_ended()) {
      --load_.workers_left;
      return;
    }
    if (message_.has_task()) {
      task_ = message_.task();
      maps_unheard_of_ = task_.partition().maps();
    }
    maps_unheard_of_ -= message_.map_outputs().serials_size();
    maps_unheard_of_ > 0 ? Read() : Report();
  }

  void Report() {
    TaskReport report;
    *report.mutable_attempt() = task_.attempt();
    Success& success = *report.mutable_outcome()->mutable_success();
    success.mutable_stats()->set_records_in(1);
    success.add_counters()->set_name("a counter");
    if (task_.has_records()) {
      report.set_server(server_);
    } else {
      std::ofstream(Places(load_.dir).attempts() + "/" +
                    AttemptFileName(task_.attempt()))
          << "";
    }
    report_call_ = NewCall();
    stub_->AsyncTaskResult(report_call_.get(), report, &load_.queue)
        ->Finish(&reply_, &status_, Then([this](bool /*ok*/) {
          if (++load_.tasks_done == load_.maps)
            load_.reduces_started = Clock::now();
          Read();
        }));
  }

  void OnEnd() {
    lease_->Finish(&status_, Then([this](bool /*ok*/) {
      if (status_.ok()) return AskForTask();
      --load_.workers_left;
    }));
  }

  Load& load_;
  const Connection connection_;
  const std::unique_ptr<Coordinator::Stub> stub_;
  const std::string server_;
  TaskRequest request_;
  std::unique_ptr<grpc::ClientContext> lease_call_;
  std::unique_ptr<grpc::ClientAsyncReader<TaskMessage>> lease_;
  TaskMessage message_;
  Task task_;
  int64_t maps_unheard_of_ = 0;
  std::unique_ptr<grpc::ClientContext> report_call_;
  TaskReportReply reply_;
  grpc::Status status_;
};

// Its input has one byte for each map.
absl::StatusOr<pid_t> StartCoordinator(const Load& load) {
  const std::string input = load.dir + "/input";
  std::ofstream(input) << std::string(load.maps, '\n');
  const std::string program =
      fs::read_symlink("/proc/self/exe").parent_path() / "../bin/mrcoordinator";
  const std::string reducers = std::to_string(load.reducers);
  const std::array<const char*, 12> argv = {program.c_str(),
                                            "--quiet",
                                            "--listen",
                                            "127.0.0.1:0",
                                            "--split-size",
                                            "1",
                                            "-r",
                                            reducers.c_str(),
                                            "-o",
                                            load.dir.c_str(),
                                            input.c_str(),
                                            nullptr};
  pid_t pid = 0;
  errno = posix_spawn(&pid, argv[0], nullptr, nullptr,
                      const_cast<char* const*>(argv.data()), environ);
  if (errno != 0) return ErrnoError("run", program);
  return pid;
}

absl::StatusOr<JobAddress> AwaitAddress(const std::string& dir) {
  const auto deadline = Clock::now() + std::chrono::seconds(10);
  while (!ReadAddress(Places(dir)).ok() && Clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return ReadAddress(Places(dir));
}

absl::Status Measure(Load& load) {
  MR_ASSIGN_OR_RETURN(const pid_t coordinator, StartCoordinator(load));
  absl::Cleanup stop_coordinator = [&] { kill(coordinator, SIGKILL); };
  MR_ASSIGN_OR_RETURN(const JobAddress job, AwaitAddress(load.dir));
  std::deque<SimulatedWorker> workers;
  for (int i = 0; i < load.workers; ++i) {
    MR_ASSIGN_OR_RETURN(
        Connection connection,
        Connection::Open(Places(load.dir), job, job.endpoint()));
    MR_RETURN_IF_ERROR(workers.emplace_back(load, std::move(connection), i)
                           .Register(job.job_id()));
  }

  const Clock::time_point started = Clock::now();
  load.workers_left = load.workers;
  for (SimulatedWorker& worker : workers) worker.AskForTask();
  void* tag = nullptr;
  for (bool ok = false; load.workers_left > 0 && load.queue.Next(&tag, &ok);) {
    (*std::unique_ptr<Completion>(static_cast<Completion*>(tag)))(ok);
  }
  const std::chrono::duration<double> mapping = load.reduces_started - started;
  const std::chrono::duration<double> reducing =
      Clock::now() - load.reduces_started;
  if (!fs::exists(load.dir + "/_SUCCESS"))
    return absl::UnknownError("the job failed");
  std::move(stop_coordinator).Cancel();
  workers.clear();
  rusage usage = {};
  wait4(coordinator, nullptr, 0, &usage);

  fmt::print("{} workers, {} maps, {} reduces\n", load.workers, load.maps,
             load.reducers);
  fmt::print("map tasks a second: {:.0f}\n", load.maps / mapping.count());
  fmt::print("reduces and commit: {:.1f} s\n", reducing.count());
  fmt::print("coordinator: {} MB at its peak, {:.1f} s of CPU\n",
             usage.ru_maxrss >> 10,
             usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
                 1e-6 * (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec));
  fmt::print("largest message: {} bytes\n", load.largest_message);
  return absl::OkStatus();
}

int LoadMain(int argc, char** argv) {
  StartProgram("coordinator_load");
  InitRpc();
  Load load;
  CommandLine command_line("coordinator_load",
                           "Loads one mrcoordinator with simulated workers.",
                           "  coordinator_load --workers 100 --maps 10000");
  command_line.Number("--workers", "Default: 1000", 1, 10'000, load.workers);
  command_line.Number("--maps", "Default: 100000", 1, 1'000'000, load.maps);
  command_line.Number("--reducers", "Default: 1000", 1, 10'000, load.reducers);
  if (const auto exit = command_line.Parse(argc, argv)) return *exit;

  RaiseFileLimit();  // Each worker has a socket.
  load.dir = fs::temp_directory_path() / "millrace-load-XXXXXX";
  const absl::Status status =
      mkdtemp(load.dir.data()) ? Measure(load) : ErrnoError("create", load.dir);
  fs::remove_all(load.dir);
  if (!status.ok()) LogError(MessageOf(status));
  return status.ok() ? 0 : kExitFailure;
}

}  // namespace
}  // namespace millrace

int main(int argc, char** argv) { return millrace::LoadMain(argc, argv); }
