// Noticing that a job's input is no longer what it was.

#ifndef MILLRACE_COORDINATOR_STATE_CHANGES_H_
#define MILLRACE_COORDINATOR_STATE_CHANGES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "program/program.h"
#include "proto/journal.pb.h"
#include "store/stored_file.h"

namespace millrace {

inline const std::string& JobIdOf(const JobRequest& request) {
  return request.steps(0).spec().job_id();
}
// If so, its workers are started with that plugin.
inline bool StartsWithPlugin(const JobRequest& request) {
  return IsPlugin(request.steps(0).spec().program());
}

// Adds the words of the request's commands that name a script or an executable
// file, so that an edit to one counts as a change, as a rebuilt plugin does.
void StampScripts(StepRequest& request);

// Fails, naming the file, if an input, side file or script differs from its
// stamp.
absl::Status CheckUnchanged(const JobRequest& request);

// The first thing that makes `now` another job than `before`, such as
// "-r has changed". --max-rounds is not among them: see HasSameRounds.
std::optional<std::string> FindChange(const JobRequest& before,
                                      const JobRequest& now);

// Of all that FindChange looks at, and of --max-rounds.
uint64_t HashOf(const JobRequest& request);
// Of the stamps of a result's files, in their order.
uint64_t HashOf(const std::vector<FileStamp>& stamps);

// Whether a job that was begun with `before` may be carried on with `now`. The
// bundled apps keep their intermediate data from release to release.
bool MayCarryOn(const ProgramIdentity& before, const ProgramIdentity& now);

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_STATE_CHANGES_H_
