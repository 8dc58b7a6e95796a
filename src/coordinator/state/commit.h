// Job commit: the one place where mr-out-N, _SKIPPED and _SUCCESS are made.
//
// A commit is a list of renames, written down before the first is made: the old
// _SUCCESS and the old result go aside, the new result comes in, and the new
// _SUCCESS comes last. Nothing is deleted, so until that last rename they can
// all be undone.

#ifndef MILLRACE_COORDINATOR_STATE_COMMIT_H_
#define MILLRACE_COORDINATOR_STATE_COMMIT_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "proto/journal.pb.h"
#include "store/places.h"

namespace millrace {

struct JobResult {
  std::vector<std::string> files;  // Synced, in the attempt folder, by name.
  std::string extension;
  std::vector<std::string>
      staged;  // Synced, in the folder kStaged, under their final names.
  std::vector<std::string> skipped;  // The lines of _SKIPPED.
  std::optional<Receipt> receipt;
  std::vector<std::string> folders_above;  // See JobLock::FoldersAbove.
};

// The names of the result in `output_dir`: mr-out-*, or folders by key and
// their list. Refuses them unless `overwrite`, and even then anything of such a
// name that no job would have made.
absl::StatusOr<std::vector<std::string>> OutputToReplace(
    const std::string& output_dir, bool overwrite);

// Fails if one of these paths is an input or a side file of the job.
absl::Status RefuseToReplaceInput(const JobRequest& request,
                                  const std::vector<std::string>& old_output);

// After an error, all is as it was. `before_step` is called before each change
// to the disk, and can stop the commit there.
absl::Status CommitJob(
    const Places& places, const JobResult& result, bool overwrite,
    const std::function<absl::Status()>& before_step = absl::OkStatus);

// Undoes a commit that a crash cut short. True if it had got to its end, so
// that the job's folder holds only leftovers.
absl::StatusOr<bool> RecoverCommit(
    const Places& places,
    const std::function<absl::Status()>& before_step = absl::OkStatus);

// Whether the job's folder may hold the only copy of a result.
bool HasUnfinishedCommit(const Places& places);

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_STATE_COMMIT_H_
