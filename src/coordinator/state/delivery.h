// Where a job's result goes: a folder, folders by key, one file, or standard
// output.

#ifndef MILLRACE_COORDINATOR_STATE_DELIVERY_H_
#define MILLRACE_COORDINATOR_STATE_DELIVERY_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "coordinator/state/commit.h"
#include "proto/job.pb.h"
#include "proto/journal.pb.h"
#include "store/places.h"

namespace millrace {

// For a result that is not a folder, Places::result is a folder of the job's
// own.
class Destination {
 public:
  // The arguments must outlive it.
  Destination(const Places& places, const Delivery& delivery)
      : places_(places), delivery_(delivery) {}

  // Whether the attempts' own files become the result, and so must be synced.
  bool KeepsAttemptFiles() const {
    return delivery_.kind() == Delivery::FOLDER;
  }

  // The paths of the files that the job would replace. Refuses any unless
  // `overwrite`.
  absl::StatusOr<std::vector<std::string>> FilesToReplace(bool overwrite) const;

  // Of the result that is there.
  std::optional<Receipt> FindReceipt() const;
  uint64_t HashResult() const;

  // As RecoverCommit.
  absl::StatusOr<bool> Recover() const;

  // Makes one file of the small files of rows that the step `spec` wrote.
  absl::Status StageAsOneFile(const StepSpec& spec, JobResult& result) const;

  // As CommitJob. It completes the receipt. Standard output is left to be
  // printed.
  absl::Status Deliver(JobResult result, bool overwrite,
                       const std::function<absl::Status()>& before_step) const;

 private:
  std::string staged() const { return places_.state() + "/" + kStaged; }
  std::vector<std::string> PartsOf(const JobResult& result) const;
  bool is_file() const { return delivery_.kind() == Delivery::FILE; }
  absl::Status DeliverFile(
      const std::vector<std::string>& parts, JobResult& result, bool overwrite,
      const std::function<absl::Status()>& before_step) const;

  const Places& places_;
  const Delivery& delivery_;
};

// That of each of the result's files, such as ".csv.gz". `spec` is the last
// step's.
std::string ResultExtension(const StepSpec& spec);

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_STATE_DELIVERY_H_
