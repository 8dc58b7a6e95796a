// A supervisor's private folder under --scratch, and the server of what is in
// it.

#ifndef MILLRACE_WORKER_SCRATCH_H_
#define MILLRACE_WORKER_SCRATCH_H_

#include <memory>
#include <string>

#include "base/status.h"
#include "proto/address.pb.h"
#include "store/places.h"
#include "worker/shuffle_server.h"

namespace millrace {

class Scratch {
 public:
  // Creates `scratch_dir` if need be, which is absolute. Removes what this host
  // has kept in it for earlier jobs in the same output folder.
  static absl::StatusOr<std::unique_ptr<Scratch>> Create(
      const std::string& scratch_dir, const Places& places,
      const JobAddress& job);

  // Removes the folder.
  ~Scratch();

  // Leaves the folder for the job to find when it is resumed.
  void Keep() { folder_.clear(); }

  // Also removes what killed supervisors of this job have left beside it.
  void RemoveWholeJob() const;

  // The two fields of WorkerBriefing.
  std::string server() const { return server_->endpoint(); }
  const std::string& prefix() const { return prefix_; }

 private:
  std::string prefix_;
  std::string folder_;
  std::unique_ptr<ShuffleServer> server_;
};

}  // namespace millrace

#endif  // MILLRACE_WORKER_SCRATCH_H_
