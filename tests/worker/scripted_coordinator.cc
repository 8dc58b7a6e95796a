#include "worker/scripted_coordinator.h"

#include <grpcpp/server_builder.h>
#include <sys/stat.h>

#include <filesystem>
#include <mutex>
#include <set>

#include "proto/coordinator.grpc.pb.h"
#include "rpc/listener.h"
#include "store/places.h"
#include "support/process.h"

namespace millrace {
namespace {

class Service : public ScriptedCoordinator, private Coordinator::Service {
 public:
  Service(const std::string& output_dir, Options options)
      : output_dir_(output_dir), options_(std::move(options)) {
    std::filesystem::create_directories(Places(output_dir).attempts());
    chmod(Places(output_dir).state().c_str(), 0700);
    grpc::ServerBuilder builder;
    listener_ = Listener::Create(Places(output_dir), options_.job_id,
                                 options_.listen, builder)
                    .value();
    server_ = builder.RegisterService(this).BuildAndStart();
    EXPECT_OK(listener_->Publish().status());
  }

  ~Service() override { server_->Shutdown(gpr_inf_past(GPR_CLOCK_MONOTONIC)); }

  uint64_t Offer(Task task, const MapOutputPage& inputs) override {
    const std::lock_guard lock(mutex_);
    task.mutable_attempt()->set_epoch(options_.epoch);
    task.mutable_attempt()->set_serial(offers_.size());
    task.set_step(0);
    std::vector<TaskMessage>& messages = offers_.emplace_back(1);
    *messages[0].mutable_task() = task;
    if (task.has_partition())
      *messages.emplace_back().mutable_map_outputs() = inputs;
    logs_.emplace_back();
    return task.attempt().serial();
  }

  void Cancel(uint64_t serial) override {
    const std::lock_guard lock(mutex_);
    cancelled_.insert(serial);
  }

  void EndJob(bool succeeded) override {
    const std::lock_guard lock(mutex_);
    end_.mutable_job_ended()->set_succeeded(succeeded);
  }

  AttemptLog log(uint64_t serial) const override {
    const std::lock_guard lock(mutex_);
    return logs_.at(serial);
  }

  int registrations() const override { return registrations_; }

 private:
  grpc::Status Register(grpc::ServerContext* call,
                        const RegisterRequest* request,
                        RegisterReply* reply) override {
    if (!listener_->Admits(*call)) return {grpc::UNAUTHENTICATED, "no secret"};
    EXPECT_EQ(request->job_id(), options_.job_id);
    ++registrations_;
    if (!options_.refusal.empty()) {
      return {grpc::FAILED_PRECONDITION, options_.refusal};
    }
    StepSpec& spec = *reply->add_steps();
    spec.set_job_id(options_.job_id);
    spec.set_working_dir(output_dir_);
    reply->set_epoch(options_.epoch);
    reply->set_progress_interval_ms(10);
    return grpc::Status::OK;
  }

  grpc::Status TaskReceive(grpc::ServerContext* call,
                           const TaskRequest* request,
                           grpc::ServerWriter<TaskMessage>* lease) override {
    if (!listener_->Admits(*call)) return {grpc::UNAUTHENTICATED, "no secret"};
    if (request->epoch() != options_.epoch) return {grpc::ABORTED, "restarted"};
    std::optional<size_t> serial;
    std::ignore = WaitUntil([&] {
      const bool broken = call->IsCancelled();
      const std::lock_guard lock(mutex_);
      if (serial) {
        logs_[*serial].lease_broken = broken;
        return broken || logs_[*serial].result || cancelled_.contains(*serial);
      }
      if (broken) return true;
      if (end_.has_job_ended()) {
        lease->Write(end_);
        return true;
      }
      if (taken_ == offers_.size()) return false;
      serial = taken_++;
      for (const TaskMessage& message : offers_[*serial]) lease->Write(message);
      logs_[*serial].started = true;
      return false;
    });
    return grpc::Status::OK;
  }

  grpc::Status TaskResult(grpc::ServerContext*, const TaskReport* report,
                          TaskReportReply*) override {
    if (report->attempt().epoch() != options_.epoch) {
      EXPECT_FALSE(report->has_outcome()) << "an old attempt was not dropped";
      return grpc::Status::OK;
    }
    const std::lock_guard lock(mutex_);
    AttemptLog& log = logs_.at(report->attempt().serial());
    if (report->has_progress()) log.progress.push_back(report->progress());
    if (report->has_outcome()) log.result = *report;
    return grpc::Status::OK;
  }

  const std::string output_dir_;
  const Options options_;
  std::atomic<int> registrations_ = 0;

  mutable std::mutex mutex_;
  std::vector<std::vector<TaskMessage>> offers_;  // By serial, as is `logs_`.
  std::vector<AttemptLog> logs_;
  size_t taken_ = 0;
  std::set<uint64_t> cancelled_;
  TaskMessage end_;

  std::unique_ptr<Listener> listener_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

std::unique_ptr<ScriptedCoordinator> ScriptedCoordinator::Start(
    const std::string& output_dir, const Options& options) {
  InitRpc();
  return std::make_unique<Service>(output_dir, options);
}

}  // namespace millrace
