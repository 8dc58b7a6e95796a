#include "coordinator/state/state_writer.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/parallel.h"
#include "coordinator/schedule/task_table.h"
#include "coordinator/state/changes.h"
#include "coordinator/state/commit.h"
#include "records/format/format.h"
#include "store/attempt_files.h"
#include "store/folders.h"
#include "store/places.h"

namespace millrace {
namespace {

// The most work that a power loss can cost. A short job never syncs its
// journal.
constexpr std::chrono::seconds kSyncInterval(5);

// More would push out of the page cache the map output that is yet to be read.
constexpr uint64_t kOutputWorthCaching = uint64_t{2} << 30;

bool HasLocalFile(const TaskDone& done) {
  return done.has_sink() && !done.sink().has_sample() && done.server().empty();
}

}  // namespace

StateWriter::StateWriter(Options options, const JobRequest& request,
                         const JobHistory& history, JournalWriter journal)
    : options_(std::move(options)),
      request_(request),
      journal_(std::move(journal)),
      next_sync_(std::chrono::steady_clock::now() + kSyncInterval) {
  plan_ = history.plan;
  seconds_of_work_ = history.SecondsOfWork();
  for (const JournalEntry& entry : history.entries) {
    const auto* done = std::get_if<TaskDone>(&entry);
    if (done != nullptr && HasLocalFile(*done)) Keep(*done, /*trusted=*/false);
  }
  Audit(/*results_only=*/false);
  RemoveFrom(places().attempts(),
             [this](const std::string& name) { return !kept_.contains(name); });
}

std::optional<absl::Status> StateWriter::Do(std::vector<Chore> chores) {
  if (absl::Status ours = options_.lock.CheckStillOurs(); !ours.ok()) {
    return end_ = std::move(ours);
  }
  for (Chore& chore : chores) {
    std::visit([this](auto& it) { On(std::move(it)); }, chore);
    if (end_) return end_;
  }
  absl::Status status = Flush();
  if (status.ok()) status = RemoveDiscarded();
  if (status.ok() && std::chrono::steady_clock::now() >= next_sync_) {
    status = journal_.Sync();
    next_sync_ = std::chrono::steady_clock::now() + kSyncInterval;
  }
  if (!status.ok()) end_ = status;
  return end_;
}

void StateWriter::On(const std::shared_ptr<const Plan>& plan) {
  plan_ = plan;
  journal_.Add(*plan);
}

void StateWriter::On(TaskDone done) {
  if (HasLocalFile(done)) {
    const std::string path = PathOf(AttemptFileName(done.attempt()));
    if (absl::StatusOr<FileStamp> stamp = StampOf(path); stamp.ok()) {
      *done.mutable_stamp() = *std::move(stamp);
      Keep(done, /*trusted=*/!options_.listens);
      if (done.sink().has_result()) {
        new_output_.push_back(AttemptFileName(done.attempt()));
        output_bytes_ += done.stamp().size();
      }
    } else {
      options_.report_loss({TaskOf(done), done.attempt()});
    }
  }
  seconds_of_work_ += done.seconds();
  journal_.Add(done);  // Even if lost: a reduce may have read it by now.
}

void StateWriter::On(const Discard& discard) {
  std::string name = AttemptFileName(discard.attempt);
  unsynced_handovers_.erase(name);
  if (kept_.erase(name) == 0) {
    losers_.insert(std::move(name));
  } else {
    spent_.push_back(std::move(name));
  }
}

void StateWriter::On(const Warn& warn) { LogWarning(warn.message); }

void StateWriter::On(Commit commit) {
  std::vector<std::string> files;
  files.reserve(commit.outputs.size());
  for (const AttemptId& output : commit.outputs)
    files.push_back(AttemptFileName(output));
  Audit(/*results_only=*/true);
  CheckSeals(files);
  // The scheduler hears of a loss, and will ask again.
  for (const std::string& name : files) {
    if (!kept_.contains(name)) return;
  }
  end_ = Publish(std::move(files), std::move(commit));
}

void StateWriter::On(const Fail& fail) {
  Flush().IgnoreError();  // The user needs the first error.
  end_ = fail.error;
}

std::string StateWriter::PathOf(const std::string& name) const {
  return places().attempts() + "/" + name;
}

void StateWriter::Keep(const TaskDone& done, bool trusted) {
  KeptFile& file = kept_[AttemptFileName(done.attempt())] = {
      TaskOf(done), done.attempt(), done.stamp(), done.sink().kind_case()};
  if (done.sink().has_handover())
    unsynced_handovers_.insert(AttemptFileName(done.attempt()));
  if (!done.success().has_seal()) return;
  file.seal = done.success().seal();
  if (!trusted) file.seal->clear_changed_ns();
}

void StateWriter::Audit(bool results_only) {
  std::erase_if(kept_, [&](const auto& entry) {
    const auto& [name, file] = entry;
    if (results_only && file.kind != Sink::kResult) return false;
    const absl::StatusOr<FileStamp> stamp = StampOf(PathOf(name));
    if (stamp.ok() && SameStamp(*stamp, file.stamp)) return false;
    options_.report_loss({file.task, file.attempt});
    return true;
  });
}

void StateWriter::CheckSeals(const std::vector<std::string>& names) {
  std::vector<KeptFile*> doubtful;
  for (const std::string& name : names) {
    const auto found = kept_.find(name);
    if (found == kept_.end() || !found->second.seal) continue;
    if (ChangeTimeOf(PathOf(name)).value_or(-1) !=
        found->second.seal->changed_ns()) {
      doubtful.push_back(&found->second);
    }
  }
  ForEachAtOnce(doubtful.size(), [&](size_t i) {
    KeptFile& file = *doubtful[i];
    const auto now = ReadSeal(PathOf(AttemptFileName(file.attempt)));
    const bool sound = now.ok() && now->checksum() == file.seal->checksum();
    file.seal = sound ? std::optional(*now) : std::nullopt;
    return absl::OkStatus();
  }).IgnoreError();
  for (const KeptFile* file : doubtful) {
    if (file->seal) continue;
    options_.report_loss({file->task, file->attempt});
    kept_.erase(AttemptFileName(file->attempt));
  }
}

// The journal may name final output only once that is on disk. What is yet to
// be copied need not be: after a restart it is checked against its seal.
absl::Status StateWriter::Flush() {
  std::vector<std::string> files = std::exchange(new_output_, {});
  if (options_.listens) CheckSeals(files);
  if (!destination_.KeepsAttemptFiles()) files.clear();
  for (std::string& name : files) name = PathOf(name);
  MR_RETURN_IF_ERROR(SyncFiles(files));
  if (output_bytes_ > kOutputWorthCaching) DropFromCache(files);
  return journal_.Flush();
}

// This comes after Flush, so that a journal never leads back to what is gone.
absl::Status StateWriter::RemoveDiscarded() {
  // What was handed over is about to be the only copy of the work so far.
  if (!spent_.empty() && !unsynced_handovers_.empty() &&
      seconds_of_work_ >= kSecondsWorthKeeping) {
    std::vector<std::string> paths = {PathOf("")};
    for (const std::string& name : std::exchange(unsynced_handovers_, {})) {
      paths.push_back(PathOf(name));
    }
    MR_RETURN_IF_ERROR(SyncFiles(paths));
    MR_RETURN_IF_ERROR(journal_.Sync());
  }
  bool was_missing = false;
  for (const std::string& name : std::exchange(spent_, {})) {
    was_missing |= !RemoveFile(PathOf(name));
  }
  // Whatever removed that file may have removed others. Readers would find
  // them out one failed attempt at a time.
  if (was_missing) Audit(/*results_only=*/false);
  // A killed attempt leaves NAME.PID.tmp.
  if (!losers_.empty()) {
    RemoveFrom(places().attempts(), [this](auto& name) {
      return losers_.contains(name.substr(0, name.find('.')));
    });
    losers_.clear();
  }
  return absl::OkStatus();
}

absl::Status StateWriter::Publish(std::vector<std::string> files,
                                  Commit commit) {
  if (const absl::Status input = CheckUnchanged(request_); !input.ok()) {
    Flush().IgnoreError();
    return input;
  }
  // Map output can go while we wait for the disk.
  sweeper_ =
      std::jthread([this, outputs = std::set(files.begin(), files.end())] {
        RemoveFrom(places().attempts(), [&](const std::string& name) {
          return !outputs.contains(name);
        });
      });
  MR_RETURN_IF_ERROR(Flush());
  const StepSpec last_step =
      AsWritten(plan_->steps().rbegin()->spec(), commit.has_rows);
  JobResult result = {.files = std::move(files),
                      .extension = ResultExtension(last_step),
                      .skipped = std::move(commit.skipped),
                      .receipt = MakeReceipt(),
                      .folders_above = options_.lock.FoldersAbove()};
  if (commit.as_one_file)
    MR_RETURN_IF_ERROR(destination_.StageAsOneFile(last_step, result));
  return destination_.Deliver(std::move(result), options_.overwrite, [this] {
    return options_.lock.CheckStillOurs();
  });
}

Receipt StateWriter::MakeReceipt() const {
  Receipt receipt;
  receipt.set_job_id(JobIdOf(request_));
  receipt.set_walks_output_dir(
      std::ranges::any_of(request_.steps(), &StepRequest::walks_output_dir));
  receipt.set_request_hash(HashOf(request_));
  *receipt.mutable_program() = plan_->steps(0).program();
  receipt.mutable_program()->clear_help();
  receipt.mutable_program()->clear_traits();
  if (!StartsWithPlugin(request_)) receipt.mutable_program()->clear_name();
  return receipt;
}

}  // namespace millrace
