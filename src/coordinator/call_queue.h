// A gRPC completion queue and its thread, with closures for tags. The callback
// API would do the same, but its threads answer late after an idle second.

#ifndef MILLRACE_COORDINATOR_CALL_QUEUE_H_
#define MILLRACE_COORDINATOR_CALL_QUEUE_H_

#include <grpcpp/alarm.h>
#include <grpcpp/completion_queue.h>

#include <functional>
#include <memory>
#include <thread>
#include <utility>

namespace millrace {

using Completion = std::function<void(bool ok)>;

// A tag for an operation. The queue's thread calls `then` and deletes it.
inline Completion* Then(Completion then) {
  return new Completion(std::move(then));
}

class CallQueue {
 public:
  explicit CallQueue(std::unique_ptr<grpc::ServerCompletionQueue> queue)
      : queue_(std::move(queue)) {}
  // Shut the server down first.
  ~CallQueue() {
    if (!thread_.joinable()) Start();
    Post([this] {
      closed_ = true;
      queue_->Shutdown();
    });
    thread_.join();
  }

  grpc::ServerCompletionQueue* get() const { return queue_.get(); }

  void Start() {
    thread_ = std::thread([this] {
      void* tag = nullptr;
      for (bool ok = false; queue_->Next(&tag, &ok);) {
        const std::unique_ptr<Completion> then(static_cast<Completion*>(tag));
        if (!closed_) (*then)(ok);  // It might start another operation.
      }
    });
  }

  // Runs `work` on the queue's thread, in the order in which it was posted.
  void Post(std::function<void()> work) {
    const auto alarm = std::make_shared<grpc::Alarm>();
    alarm->Set(queue_.get(), gpr_inf_past(GPR_CLOCK_MONOTONIC),
               Then([alarm, work = std::move(work)](bool /*ok*/) { work(); }));
  }

 private:
  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  bool closed_ = false;
  std::thread thread_;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_CALL_QUEUE_H_
