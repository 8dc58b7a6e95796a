// A supervisor's private folder under --scratch, and the server of what is in
// it.

#ifndef MILLRACE_WORKER_SCRATCH_H_
#define MILLRACE_WORKER_SCRATCH_H_

#include <memory>
#include <string>

#include "base/status.h"
#include "proto/address.pb.h"
#include "worker/shuffle_server.h"

namespace millrace {

class Scratch {
 public:
  // Creates `scratch_dir` if need be. It is absolute.
  static absl::StatusOr<std::unique_ptr<Scratch>> Create(
      const std::string& scratch_dir, const std::string& output_dir,
      const JobAddress& job);

  // Removes the folder.
  ~Scratch();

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
