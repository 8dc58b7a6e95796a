// The log of a job's finished tasks, from which it can be resumed.
//
// Each frame (see store/log_file.h) is an entry: a letter for its kind, and a
// message of journal.proto. Every prefix of the entries is a state that the job
// was in, so a torn or damaged end costs only the work that it recorded.

#ifndef MILLRACE_COORDINATOR_STATE_JOURNAL_H_
#define MILLRACE_COORDINATOR_STATE_JOURNAL_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/file.h"
#include "coordinator/schedule/events.h"
#include "store/places.h"

namespace millrace {

// What a journal says. Each part is there only if those above it are.
struct JobHistory {
  bool HasWork() const;
  double SecondsOfWork() const;

  std::optional<JobRequest> request;
  std::shared_ptr<const Plan> plan;
  std::vector<JournalEntry> entries;

  uint64_t intact_bytes = 0;  // How much of the journal this came from.
  bool is_old = false;        // That is of an earlier version.
};

// Reads up to the first damage. Fails only for a newer version.
absl::StatusOr<JobHistory> ParseJournal(std::string_view bytes);
// An empty history if there is no journal.
absl::StatusOr<JobHistory> ReadJournal(const std::string& path);

// With so much work done, a job is worth some trouble to keep.
inline constexpr double kSecondsWorthKeeping = 60;

// Fails if `history` holds too much work to be thrown away unasked.
absl::Status RefuseToClearWork(const JobHistory& history, const Places& places);

class JournalWriter {
 public:
  // Continues the journal that `history` came from, in today's version. With an
  // empty history it starts a new one.
  static absl::StatusOr<JournalWriter> Open(const std::string& path,
                                            const JobHistory& history);

  void Add(const JobRequest& request);
  void Add(const Plan& plan);
  void Add(const Pass& pass);
  void Add(const Bounds& bounds);
  void Add(const TaskDone& done);

  // Makes what was added outlive this process.
  absl::Status Flush();
  // Makes what was flushed outlive a power loss.
  absl::Status Sync();

 private:
  JournalWriter() = default;
  void Add(char kind, const google::protobuf::MessageLite& message);

  File file_;
  uint64_t written_ = 0;
  std::string unwritten_;
  bool unsynced_ = false;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_STATE_JOURNAL_H_
