#include "coordinator/service.h"

#include <fmt/core.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>

#include "base/log.h"
#include "coordinator/call_queue.h"
#include "proto/coordinator.grpc.pb.h"
#include "rpc/listener.h"
#include "store/places.h"

namespace millrace {
namespace {

// A report holds a message for each record that its attempt skipped.
constexpr int kLargestRequest = 128 << 20;
// How long the last messages may take to reach the workers.
constexpr std::chrono::milliseconds kFarewell(200);

grpc::Status NoSecret() {
  return {grpc::StatusCode::UNAUTHENTICATED, "the job's secret is needed"};
}

template <typename Request, typename Response>
struct UnaryCall {
  grpc::ServerContext context;
  Request request;
  grpc::ServerAsyncResponseWriter<Response> writer{&context};
};
using RegisterCall = UnaryCall<RegisterRequest, RegisterReply>;
using ResultCall = UnaryCall<TaskReport, TaskReportReply>;

template <typename Call>
void Refuse(const std::shared_ptr<Call>& call, const grpc::Status& status) {
  call->writer.FinishWithError(status, Then([call](bool /*ok*/) {}));
}

template <typename Call, typename Response>
void Answer(const std::shared_ptr<Call>& call, const Response& response) {
  call->writer.Finish(response, grpc::Status::OK, Then([call](bool /*ok*/) {}));
}

TaskMessage PageOf(std::span<const MapLocation> maps) {
  TaskMessage message;
  MapOutputPage& page = *message.mutable_map_outputs();
  std::map<std::string_view, uint32_t> server_indexes;
  for (const MapLocation& map : maps) {
    const auto [server, is_new] =
        server_indexes.try_emplace(map.server, server_indexes.size());
    if (is_new) page.add_servers(map.server);
    page.add_epochs(map.epoch);
    page.add_serials(map.serial);
    page.add_server_indexes(server->second);
  }
  return message;
}

// One TaskReceive call. It has one write in flight at a time, so a reduce's
// pages are made only as fast as its worker reads them.
struct Lease : std::enable_shared_from_this<Lease> {
  void Give(Assign assign) {
    *outbox.emplace_back().mutable_task() = std::move(assign.task);
    maps = std::move(assign.map_outputs);
    Pump();
  }

  void End(grpc::Status status, std::optional<JobEnded> job_ended = {}) {
    if (ending) return;
    maps = nullptr;
    if (job_ended) *outbox.emplace_back().mutable_job_ended() = *job_ended;
    ending = std::move(status);
    Pump();
  }

  void Pump() {
    constexpr size_t kMapsInAPage = 1024;
    if (busy) return;
    if (outbox.empty() && maps != nullptr && maps_sent < maps->size()) {
      const size_t count = std::min(kMapsInAPage, maps->size() - maps_sent);
      outbox.push_back(PageOf(std::span(*maps).subspan(maps_sent, count)));
      maps_sent += count;
    }
    const std::shared_ptr<Lease> self = shared_from_this();
    if (!outbox.empty()) {
      busy = true;
      writer.Write(outbox.front(), Then([self](bool ok) {
                     self->busy = !ok;  // Nothing follows a failed write.
                     self->Pump();
                   }));
      outbox.pop_front();
    } else if (ending) {
      busy = true;
      writer.Finish(*ending, Then([self](bool /*ok*/) {}));
    }
  }

  grpc::ServerContext context;
  TaskRequest request;
  grpc::ServerAsyncWriter<TaskMessage> writer{&context};
  std::deque<TaskMessage> outbox;
  std::shared_ptr<const std::vector<MapLocation>> maps;
  size_t maps_sent = 0;
  std::optional<grpc::Status> ending;
  bool busy = false;
  bool over = false;  // Finished, or cancelled by the other end.
};

class GrpcService : public Service {
 public:
  GrpcService(Options options, Inbox& inbox)
      : options_(std::move(options)), inbox_(inbox) {}

  ~GrpcService() override {
    if (server_ != nullptr) {
      queue_->Post([this] { EndCalls(); });
      server_->Shutdown(std::chrono::system_clock::now() + kFarewell);
    }
    queue_.reset();
  }

  absl::Status Listen() {
    grpc::ServerBuilder builder;
    MR_ASSIGN_OR_RETURN(listener_,
                        Listener::Create(options_.places, options_.job_id,
                                         options_.listen, builder));
    builder.SetMaxReceiveMessageSize(kLargestRequest);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    builder.RegisterService(&service_);
    queue_ = std::make_unique<CallQueue>(builder.AddCompletionQueue());
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) {
      return absl::UnavailableError(
          options_.listen.empty()
              ? "cannot make a socket in " + options_.places.state()
              : fmt::format("cannot listen on {}: the port is taken, or the "
                            "address is not this host's",
                            options_.listen));
    }
    calls_ = queue_->get();
    AwaitRegister();
    AwaitTaskReceive();
    AwaitTaskResult();
    queue_->Start();
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Publish() override {
    return listener_->Publish();
  }

  void Send(std::vector<Reply> replies) override {
    queue_->Post([this, replies = std::move(replies)]() mutable {
      for (Reply& reply : replies) {
        std::visit([this](auto& it) { Deliver(std::move(it)); }, reply);
      }
    });
  }

  void EndJob(bool succeeded) override {
    listener_->Withdraw();
    queue_->Post([this, succeeded] {
      job_ended_.emplace().set_succeeded(succeeded);
      EndCalls();
    });
  }

 private:
  // The rest runs on the queue's thread.

  void AwaitRegister() {
    const auto call = std::make_shared<RegisterCall>();
    service_.RequestRegister(&call->context, &call->request, &call->writer,
                             calls_, calls_, Then([this, call](bool ok) {
                               if (ok) OnRegister(call);
                             }));
  }

  void OnRegister(const std::shared_ptr<RegisterCall>& call) {
    AwaitRegister();
    if (!listener_->Admits(call->context)) return Refuse(call, NoSecret());
    if (closing_) return Refuse(call, Closing());
    const RegisterRequest& request = call->request;
    Registering worker = {++last_call_,
                          request.job_id(),
                          request.release(),
                          {request.plugin().begin(), request.plugin().end()}};
    registering_[worker.call] = call;
    inbox_.Send(std::move(worker));
  }

  void AwaitTaskReceive() {
    const auto lease = std::make_shared<Lease>();
    const CallId id = ++last_call_;
    Completion* const when_over = Then([this, id, lease](bool /*ok*/) {
      lease->over = true;
      if (leases_.erase(id) > 0) inbox_.Send(LeaseBroken{id});
    });
    lease->context.AsyncNotifyWhenDone(when_over);
    service_.RequestTaskReceive(
        &lease->context, &lease->request, &lease->writer, calls_, calls_,
        Then([this, id, lease, when_over](bool ok) {
          if (ok) return OnTaskReceive(id, lease);
          delete when_over;  // It never comes for a call that never began.
        }));
  }

  void OnTaskReceive(CallId id, const std::shared_ptr<Lease>& lease) {
    AwaitTaskReceive();
    if (lease->over) return;
    if (!listener_->Admits(lease->context)) return lease->End(NoSecret());
    if (closing_) return Dismiss(*lease);
    if (lease->request.epoch() != options_.epoch) {
      return lease->End({grpc::StatusCode::ABORTED, "the job was restarted"});
    }
    leases_[id] = lease;
    inbox_.Send(WorkerWaiting{id, lease->request.host()});
  }

  void AwaitTaskResult() {
    const auto call = std::make_shared<ResultCall>();
    service_.RequestTaskResult(&call->context, &call->request, &call->writer,
                               calls_, calls_, Then([this, call](bool ok) {
                                 if (ok) OnTaskResult(call);
                               }));
  }

  void OnTaskResult(const std::shared_ptr<ResultCall>& call) {
    AwaitTaskResult();
    if (!listener_->Admits(call->context)) return Refuse(call, NoSecret());
    TaskReport& report = call->request;
    if (report.has_progress()) {
      inbox_.Send(AttemptProgressed{report.attempt(),
                                    report.progress().bytes_done(),
                                    report.progress().status()});
    } else if (report.has_outcome()) {
      inbox_.Send(AttemptEnded{report.attempt(),
                               std::move(*report.mutable_outcome()),
                               report.server(), report.server_unreachable()});
    }
    Answer(call, TaskReportReply());
  }

  // A lease that is not found has broken, and the scheduler has been told.
  void Deliver(Assign assign) {
    const auto found = leases_.find(assign.lease);
    if (found != leases_.end()) found->second->Give(std::move(assign));
  }

  void Deliver(EndLease end) {
    if (const auto lease = leases_.extract(end.lease)) {
      lease.mapped()->End(grpc::Status::OK);
    }
  }

  void Deliver(Registered registered) {
    const auto call = registering_.extract(registered.call);
    if (!call) return;
    if (!registered.plan.ok()) {
      return Refuse(call.mapped(),
                    {grpc::StatusCode::FAILED_PRECONDITION,
                     Printable(MessageOf(registered.plan.status()))});
    }
    RegisterReply reply;
    for (const StepPlan& step : (*registered.plan)->steps())
      *reply.add_steps() = step.spec();
    reply.set_epoch(options_.epoch);
    reply.set_progress_interval_ms(options_.progress_interval.count());
    Answer(call.mapped(), reply);
  }

  static grpc::Status Closing() {
    return {grpc::StatusCode::UNAVAILABLE, "the coordinator is stopping"};
  }

  void Dismiss(Lease& lease) const {
    lease.End(job_ended_ ? grpc::Status::OK : Closing(), job_ended_);
  }

  void EndCalls() {
    closing_ = true;
    for (const auto& [id, lease] : std::exchange(leases_, {})) Dismiss(*lease);
    for (const auto& [id, call] : std::exchange(registering_, {})) {
      Refuse(call, Closing());
    }
  }

  const Options options_;
  Inbox& inbox_;
  std::unique_ptr<Listener> listener_;
  Coordinator::AsyncService service_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<CallQueue> queue_;
  grpc::ServerCompletionQueue* calls_ = nullptr;

  CallId last_call_ = 0;
  std::unordered_map<CallId, std::shared_ptr<Lease>> leases_;
  std::unordered_map<CallId, std::shared_ptr<RegisterCall>> registering_;
  bool closing_ = false;
  std::optional<JobEnded> job_ended_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Service>> Service::Start(const Options& options,
                                                        Inbox& inbox) {
  auto service = std::make_unique<GrpcService>(options, inbox);
  MR_RETURN_IF_ERROR(service->Listen());
  return service;
}

}  // namespace millrace
