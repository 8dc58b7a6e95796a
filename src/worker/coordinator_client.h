// The worker's end of the three RPCs.

#ifndef MILLRACE_WORKER_COORDINATOR_CLIENT_H_
#define MILLRACE_WORKER_COORDINATOR_CLIENT_H_

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "base/status.h"
#include "proto/address.pb.h"
#include "proto/coordinator.pb.h"
#include "store/places.h"

namespace millrace {

// An open TaskReceive call. One thread at a time may use it.
class Lease {
 public:
  // Breaks it, if it is still open.
  virtual ~Lease() = default;

  // Empty when the call has ended, or `patience` has passed.
  virtual std::optional<TaskMessage> Next(
      std::optional<std::chrono::milliseconds> patience = std::nullopt) = 0;
  // Empty while it is open. OK if the coordinator ended it.
  virtual const std::optional<absl::Status>& end() const = 0;
};

// Thread-safe. No call has a deadline: keepalives notice a silent coordinator.
class CoordinatorClient {
 public:
  static absl::StatusOr<std::unique_ptr<CoordinatorClient>> Open(
      const Places& places, const JobAddress& job);

  virtual ~CoordinatorClient() = default;

  virtual absl::StatusOr<RegisterReply> Register(
      const RegisterRequest& request) = 0;
  virtual std::unique_ptr<Lease> RequestTask(const TaskRequest& request) = 0;
  virtual absl::Status Report(const TaskReport& report) = 0;
};

}  // namespace millrace

#endif  // MILLRACE_WORKER_COORDINATOR_CLIENT_H_
