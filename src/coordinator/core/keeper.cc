#include "coordinator/core/keeper.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "coordinator/core/changes.h"
#include "coordinator/core/commit.h"
#include "coordinator/core/disk.h"
#include "coordinator/core/task_table.h"
#include "records/output_writer.h"
#include "rpc/job_folder.h"

namespace millrace {
namespace {

// The most work that a power loss can cost. A short job never syncs its
// journal.
constexpr std::chrono::seconds kSyncInterval(5);

// More would push out of the page cache the map output that is yet to be read.
constexpr uint64_t kOutputWorthCaching = uint64_t{2} << 30;

bool HasLocalFile(const TaskDone& done) {
  return done.phase() != PHASE_SAMPLE && done.server().empty();
}

}  // namespace

Keeper::Keeper(Options options, const JobRequest& request,
               const JobHistory& history, JournalWriter journal)
    : options_(std::move(options)),
      request_(request),
      journal_(std::move(journal)),
      next_sync_(std::chrono::steady_clock::now() + kSyncInterval) {
  if (history.plan != nullptr) last_phase_ = LastPhase(*history.plan);
  for (const TaskDone& done : history.done) {
    if (HasLocalFile(done)) Keep(done);
  }
  Audit(std::nullopt);
  RemoveFrom(AttemptFolder(options_.output_dir),
             [this](const std::string& name) { return !kept_.contains(name); });
}

std::optional<absl::Status> Keeper::Do(std::vector<Chore> chores) {
  for (Chore& chore : chores) {
    std::visit([this](auto& it) { On(std::move(it)); }, chore);
    if (end_) return end_;
  }
  // A killed attempt leaves NAME.PID.tmp.
  if (!discarded_.empty()) {
    RemoveFrom(AttemptFolder(options_.output_dir), [this](auto& name) {
      return discarded_.contains(name.substr(0, name.find('.')));
    });
    discarded_.clear();
  }
  // Files seldom go missing alone, and a reduce finds only one at a time.
  if (std::exchange(suspicious_, false)) Audit(std::nullopt);

  absl::Status status = Flush();
  if (status.ok() && std::chrono::steady_clock::now() >= next_sync_) {
    status = journal_.Sync();
    next_sync_ = std::chrono::steady_clock::now() + kSyncInterval;
  }
  if (!status.ok()) end_ = status;
  return end_;
}

void Keeper::On(const std::shared_ptr<const Plan>& plan) {
  last_phase_ = LastPhase(*plan);
  journal_.Add(*plan);
}

void Keeper::On(TaskDone done) {
  if (HasLocalFile(done)) {
    const std::string path = PathOf(AttemptFileName(done.attempt()));
    if (absl::StatusOr<FileStamp> stamp = StampOf(path); stamp.ok()) {
      *done.mutable_stamp() = *std::move(stamp);
      Keep(done);
      if (done.phase() == last_phase_) {
        unsynced_.push_back(path);
        output_bytes_ += done.stamp().size();
      }
    } else {
      options_.report_loss({TaskOf(done), done.attempt()});
    }
  }
  journal_.Add(done);  // Even if lost: a reduce may have read it by now.
}

void Keeper::On(const Discard& discard) {
  std::string name = AttemptFileName(discard.attempt);
  if (kept_.erase(name) == 0) {
    discarded_.insert(std::move(name));
  } else if (unlink(PathOf(name).c_str()) != 0) {
    suspicious_ = true;
  }
}

void Keeper::On(const Warn& warn) { LogWarning(warn.message); }

void Keeper::On(Commit commit) {
  Audit(last_phase_);
  std::vector<std::string> files;
  for (const AttemptId& output : commit.outputs) {
    files.push_back(AttemptFileName(output));
    // The scheduler hears of the loss, and will ask again.
    if (!kept_.contains(files.back())) return;
  }
  end_ = Publish(std::move(files), std::move(commit.skipped));
}

void Keeper::On(const Fail& fail) {
  Flush().IgnoreError();  // The user needs the first error.
  end_ = fail.error;
}

std::string Keeper::PathOf(const std::string& name) const {
  return AttemptFolder(options_.output_dir) + "/" + name;
}

void Keeper::Keep(const TaskDone& done) {
  kept_[AttemptFileName(done.attempt())] = {TaskOf(done), done.attempt(),
                                            done.stamp()};
}

void Keeper::Audit(std::optional<Phase> phase) {
  std::erase_if(kept_, [&](const auto& entry) {
    const auto& [name, file] = entry;
    if (phase && file.task.phase != phase) return false;
    const absl::StatusOr<FileStamp> stamp = StampOf(PathOf(name));
    if (stamp.ok() && SameStamp(*stamp, file.stamp)) return false;
    options_.report_loss({file.task, file.attempt});
    return true;
  });
}

// Final output has no checksum, so the journal may name it only once it is
// safe.
absl::Status Keeper::Flush() {
  const std::vector<std::string> files = std::exchange(unsynced_, {});
  MR_RETURN_IF_ERROR(SyncFiles(files));
  if (output_bytes_ > kOutputWorthCaching) DropFromCache(files);
  return journal_.Flush();
}

absl::Status Keeper::Publish(std::vector<std::string> files,
                             std::vector<std::string> skipped) {
  if (const absl::Status input = CheckUnchanged(request_); !input.ok()) {
    Flush().IgnoreError();
    return input;
  }
  // Map output can go while we wait for the disk.
  sweeper_ =
      std::jthread([this, outputs = std::set(files.begin(), files.end())] {
        RemoveFrom(
            AttemptFolder(options_.output_dir),
            [&](const std::string& name) { return !outputs.contains(name); });
      });
  MR_RETURN_IF_ERROR(Flush());
  return CommitJob(
      options_.output_dir,
      {.files = std::move(files),
       .extension = std::string(ExtensionOf(request_.job().output_codec())),
       .skipped = std::move(skipped)},
      options_.overwrite);
}

}  // namespace millrace
