// Fetches map output from the shuffle servers of other supervisors.

#ifndef MILLRACE_WORKER_SHUFFLE_CLIENT_H_
#define MILLRACE_WORKER_SHUFFLE_CLIENT_H_

#include <map>
#include <memory>
#include <string>

#include "base/streams.h"
#include "proto/address.pb.h"
#include "proto/task.pb.h"
#include "rpc/transport.h"
#include "store/places.h"

namespace millrace {

// One partition of one map's output, on its way. Only a flow-control window of
// it arrives before it is read.
class Download {
 public:
  virtual ~Download() = default;
  // Call it once. Apart from the errors of `out`, kDataLoss means that the
  // server cannot read the file, and kUnavailable that it did not answer.
  virtual absl::Status CopyTo(ByteSink& out) = 0;
};

// Keeps one connection to each server from task to task.
class ShuffleClient {
 public:
  ShuffleClient(Places places, JobAddress job)
      : places_(std::move(places)), job_(std::move(job)) {}

  absl::StatusOr<std::unique_ptr<Download>> Start(const std::string& server,
                                                  const AttemptId& attempt,
                                                  uint32_t partition);
  // Makes the next download from `server` connect afresh.
  void Forget(const std::string& server) { connections_.erase(server); }

 private:
  const Places places_;
  const JobAddress job_;
  std::map<std::string, std::shared_ptr<const Connection>> connections_;
};

}  // namespace millrace

#endif  // MILLRACE_WORKER_SHUFFLE_CLIENT_H_
