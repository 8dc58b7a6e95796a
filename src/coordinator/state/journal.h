// The log of a job's finished tasks, from which it can be resumed.
//
// After the line "millrace journal VERSION" come entries: a 4-byte length, an
// 8-byte checksum, a letter for the kind, and a message of journal.proto. Every
// prefix of the entries is a state that the job was in, so a torn or damaged
// end costs only the work that it recorded.

#ifndef MILLRACE_COORDINATOR_STATE_JOURNAL_H_
#define MILLRACE_COORDINATOR_STATE_JOURNAL_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "proto/journal.pb.h"
#include "store/job_folder.h"

namespace millrace {

// What a journal says. Each part is there only if those above it are.
struct JobHistory {
  std::optional<JobRequest> request;
  std::shared_ptr<const Plan> plan;
  std::optional<Bounds> bounds;
  std::vector<TaskDone> done;

  uint64_t intact_bytes = 0;  // How much of the journal this came from.
};

// Reads up to the first damage. Fails only for a newer version.
absl::StatusOr<JobHistory> ParseJournal(std::string_view bytes);
// An empty history if there is no journal.
absl::StatusOr<JobHistory> ReadJournal(const std::string& path);

// Fails if `history` holds too much work to be thrown away unasked.
absl::Status RefuseToClearWork(const JobHistory& history,
                               const std::string& output_dir);

class JournalWriter {
 public:
  // Continues after `intact_bytes`; 0 starts a new journal.
  static absl::StatusOr<JournalWriter> Open(const std::string& path,
                                            uint64_t intact_bytes);

  void Add(const JobRequest& request);
  void Add(const Plan& plan);
  void Add(const Bounds& bounds);
  void Add(const TaskDone& done);

  // Makes what was added outlive this process.
  absl::Status Flush();
  // Makes what was flushed outlive a power loss.
  absl::Status Sync();

 private:
  explicit JournalWriter(File file) : file_(std::move(file)) {}

  File file_;
  std::string unwritten_;
  bool unsynced_ = false;
};

// One entry as it is stored. `body` is the letter and the message.
std::string FrameEntry(std::string_view body);

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_STATE_JOURNAL_H_
