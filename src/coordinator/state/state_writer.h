// Does the scheduler's chores on disk, so that the scheduler never waits for
// it: writes the journal, syncs output, removes scratch, and commits the job.

#ifndef MILLRACE_COORDINATOR_STATE_STATE_WRITER_H_
#define MILLRACE_COORDINATOR_STATE_STATE_WRITER_H_

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "coordinator/schedule/events.h"
#include "coordinator/state/delivery.h"
#include "coordinator/state/journal.h"
#include "store/job_lock.h"
#include "store/places.h"

namespace millrace {

class StateWriter {
 public:
  struct Options {
    const JobLock& lock;
    bool overwrite = false;
    // Output may come from other hosts, and so is read back as it comes.
    bool listens = false;
    std::function<void(OutputLost)> report_loss;
  };

  // Takes stock of the files that `history` speaks of, reporting those that are
  // lost, and removes all others. `request` must outlive it.
  StateWriter(Options options, const JobRequest& request,
              const JobHistory& history, JournalWriter journal);

  // Returns how the job ended, once it has. Call it now and then even with no
  // chores, so that the journal gets synced.
  std::optional<absl::Status> Do(std::vector<Chore> chores);

  // Waits until the journal would outlive a power loss.
  absl::Status SyncJournal() { return journal_.Sync(); }

 private:
  struct KeptFile {
    TaskId task;
    AttemptId attempt;
    FileStamp stamp;
    Sink::KindCase kind = Sink::KIND_NOT_SET;
    // Of final output. While its time is the file's, so is its checksum.
    std::optional<OutputSeal> seal;
  };

  void On(const std::shared_ptr<const Plan>& plan);
  void On(const Pass& pass) { journal_.Add(pass); }
  void On(const Bounds& bounds) { journal_.Add(bounds); }
  void On(TaskDone done);
  void On(const Discard& discard);
  void On(const Warn& warn);
  void On(Commit commit);
  void On(const Fail& fail);

  const Places& places() const { return options_.lock.places(); }
  std::string PathOf(const std::string& name) const;
  // Unless `trusted`, the file is read before it counts as sound.
  void Keep(const TaskDone& done, bool trusted);
  // Reports and forgets the files that are not as they were.
  void Audit(bool results_only);
  // Likewise for those of `names` whose contents do not match their seals.
  void CheckSeals(const std::vector<std::string>& names);
  absl::Status Flush();
  absl::Status RemoveDiscarded();
  Receipt MakeReceipt() const;
  absl::Status Publish(std::vector<std::string> files, Commit commit);

  const Options options_;
  const JobRequest& request_;
  JournalWriter journal_;
  std::chrono::steady_clock::time_point next_sync_;
  const Destination destination_{places(), request_.steps(0).spec().delivery()};
  std::shared_ptr<const Plan> plan_;
  double seconds_of_work_ = 0;
  std::map<std::string, KeptFile> kept_;  // By name.
  std::set<std::string> unsynced_handovers_;
  std::optional<absl::Status> end_;
  uint64_t output_bytes_ = 0;

  // Gathered over one batch of chores.
  std::vector<std::string> new_output_;  // By name.
  std::set<std::string> losers_;         // Attempts that were never kept.
  std::vector<std::string> spent_;       // Files that were.

  std::jthread sweeper_;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_STATE_STATE_WRITER_H_
