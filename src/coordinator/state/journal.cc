#include "coordinator/state/journal.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/status.h"
#include "coordinator/schedule/passes.h"
#include "coordinator/state/journal_v1.h"
#include "store/atomic_file.h"
#include "store/log_file.h"
#include "store/places.h"

namespace millrace {
namespace {

constexpr std::string_view kFormatName = "millrace journal ";
constexpr uint64_t kVersion = 2;

constexpr char kRequest = 'R';
constexpr char kPlan = 'P';
constexpr char kPass = 'S';
constexpr char kBounds = 'B';
constexpr char kDone = 'D';

bool IsSound(const Plan& plan) {
  const uint32_t count = plan.steps_size();
  for (uint32_t i = 0; i < count; ++i) {
    const StepPlan& step = plan.steps(i);
    const Loop& loop = step.loop();
    if (step.reducers() > kMostReducers ||
        (i == 0 ? step.splits().empty() : step.reads().empty()) ||
        std::ranges::any_of(step.reads(),
                            [&](uint32_t read) { return read >= i; }) ||
        (step.has_loop() && (loop.first_step() > i || loop.last_step() < i ||
                             loop.last_step() >= count))) {
      return false;
    }
  }
  return count > 0;
}

// False if the entry cannot follow `history`.
bool Apply(std::string_view body, JobHistory& history) {
  const auto parse = [body](char kind, auto& message) {
    return body.starts_with(kind) &&
           message.ParseFromArray(body.data() + 1, body.size() - 1);
  };
  const auto add = [&](char kind, auto entry) {
    if (!parse(kind, entry)) return false;
    history.entries.emplace_back(std::move(entry));
    return true;
  };
  if (!history.request) {
    JobRequest request;
    if (!parse(kRequest, request) || request.steps().empty()) return false;
    history.request = std::move(request);
    return true;
  }
  if (history.plan == nullptr) {
    Plan plan;
    if (!parse(kPlan, plan) || !IsSound(plan)) return false;
    history.plan = std::make_shared<const Plan>(std::move(plan));
    return true;
  }
  return add(kDone, TaskDone()) || add(kPass, Pass()) || add(kBounds, Bounds());
}

}  // namespace

bool JobHistory::HasWork() const {
  return std::ranges::any_of(entries, [](const JournalEntry& entry) {
    const auto* done = std::get_if<TaskDone>(&entry);
    return done != nullptr && done->has_sink();  // A set-up has none.
  });
}

double JobHistory::SecondsOfWork() const {
  double seconds = 0;
  for (const JournalEntry& entry : entries) {
    if (const auto* done = std::get_if<TaskDone>(&entry))
      seconds += done->seconds();
  }
  return seconds;
}

absl::StatusOr<JobHistory> ParseJournal(std::string_view bytes) {
  const uint64_t version = VersionOfLog(bytes, kFormatName).value_or(0);
  if (version > kVersion) {
    return absl::FailedPreconditionError(
        fmt::format("the journal has version {}, from a newer Millrace; this "
                    "one reads up to version {}",
                    version, kVersion));
  }
  JobHistory history;
  if (version == 0) return history;
  history.intact_bytes = FirstLineOfLog(kFormatName, version).size();
  if (version == 1) return ParseVersion1(bytes.substr(history.intact_bytes));
  for (;;) {
    const auto body = FrameAt(bytes, history.intact_bytes);
    if (!body || !Apply(*body, history)) return history;
    history.intact_bytes += kFrameHeaderBytes + body->size();
  }
}

absl::StatusOr<JobHistory> ReadJournal(const std::string& path) {
  const absl::StatusOr<std::string> bytes = ReadFile(path);
  if (absl::IsNotFound(bytes.status())) return JobHistory();
  MR_RETURN_IF_ERROR(bytes.status());
  absl::StatusOr<JobHistory> history = ParseJournal(*bytes);
  MR_RETURN_IF_ERROR(WithContext(history.status(), path));
  return history;
}

absl::Status RefuseToClearWork(const JobHistory& history,
                               const Places& places) {
  const double seconds = history.SecondsOfWork();
  if (seconds < kSecondsWorthKeeping) return absl::OkStatus();
  return absl::FailedPreconditionError(
      fmt::format("{} holds {:.0f} s of an unfinished job's work; give "
                  "--resume to carry on "
                  "with it, or --overwrite to start again",
                  places.state(), seconds));
}

absl::StatusOr<JournalWriter> JournalWriter::Open(const std::string& path,
                                                  const JobHistory& history) {
  JournalWriter writer;
  writer.written_ = history.intact_bytes;
  if (writer.written_ == 0)
    writer.unwritten_ = FirstLineOfLog(kFormatName, kVersion);
  if (history.is_old) {
    if (history.request) writer.Add(*history.request);
    if (history.plan != nullptr) writer.Add(*history.plan);
    for (const JournalEntry& entry : history.entries) {
      std::visit([&](const auto& it) { writer.Add(it); }, entry);
    }
    writer.written_ = writer.unwritten_.size();
    MR_RETURN_IF_ERROR(WriteFileAtomically(
        path, std::exchange(writer.unwritten_, {}), Durability::kSynced, 0600));
  }
  MR_ASSIGN_OR_RETURN(writer.file_, ContinueLog(path, writer.written_));
  return writer;
}

void JournalWriter::Add(const JobRequest& request) { Add(kRequest, request); }
void JournalWriter::Add(const Plan& plan) { Add(kPlan, plan); }
void JournalWriter::Add(const Pass& pass) { Add(kPass, pass); }
void JournalWriter::Add(const Bounds& bounds) { Add(kBounds, bounds); }
void JournalWriter::Add(const TaskDone& done) { Add(kDone, done); }

// In place, because a list of files can take many megabytes.
void JournalWriter::Add(char kind,
                        const google::protobuf::MessageLite& message) {
  const size_t start = unwritten_.size();
  message.AppendToString(&(unwritten_.append(kFrameHeaderBytes, '\0') += kind));
  const auto body =
      std::string_view(unwritten_).substr(start + kFrameHeaderBytes);
  unwritten_.replace(start, kFrameHeaderBytes,
                     FrameHeader(body, written_ + start));
}

absl::Status JournalWriter::Flush() {
  unsynced_ |= !unwritten_.empty();
  written_ += unwritten_.size();
  return file_.Write(std::exchange(unwritten_, {}));
}

absl::Status JournalWriter::Sync() {
  if (!std::exchange(unsynced_, false)) return absl::OkStatus();
  MR_RETURN_IF_ERROR(file_.Sync());
  return SyncDirectory(std::filesystem::path(file_.name()).parent_path());
}

}  // namespace millrace
