// The coordinator's three RPCs. One thread turns calls into messages for the
// scheduler thread, and its replies into answers; it decides nothing.

#ifndef MILLRACE_COORDINATOR_SERVICE_H_
#define MILLRACE_COORDINATOR_SERVICE_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "coordinator/messages.h"
#include "store/places.h"

namespace millrace {

class Service {
 public:
  struct Options {
    Places places;
    std::string job_id;
    std::string listen;
    uint64_t epoch = 0;
    std::chrono::milliseconds progress_interval{};
  };

  // `inbox` must outlive it.
  static absl::StatusOr<std::unique_ptr<Service>> Start(const Options& options,
                                                        Inbox& inbox);

  // Without EndJob, workers take this for a crash and wait for a restart.
  virtual ~Service() = default;

  // Lets workers find the job. Returns its address.
  virtual absl::StatusOr<std::string> Publish() = 0;
  // Thread-safe.
  virtual void Send(std::vector<Reply> replies) = 0;
  // Tells every worker that the job is over for good.
  virtual void EndJob(bool succeeded) = 0;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SERVICE_H_
