#include "coordinator/state/journal.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <utility>

#include "coordinator/state/plan.h"

namespace millrace {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr std::string_view kMagic = "millrace journal ";
constexpr int kVersion = 1;
constexpr size_t kFrameBytes = sizeof(uint32_t) + sizeof(uint64_t);

constexpr char kRequest = 'R';
constexpr char kPlan = 'P';
constexpr char kBounds = 'B';
constexpr char kDone = 'D';

std::string Header() { return fmt::format("{}{}\n", kMagic, kVersion); }

// Frames the entry that runs from `start` to the end of `bytes`.
void FillFrame(std::string& bytes, size_t start) {
  const auto body = std::string_view(bytes).substr(start + kFrameBytes);
  CodedOutputStream::WriteLittleEndian64ToArray(
      XXH3_64bits(body.data(), body.size()),
      CodedOutputStream::WriteLittleEndian32ToArray(
          body.size(), reinterpret_cast<uint8_t*>(&bytes[start])));
}

// In place, because a list of files can take many megabytes.
void AppendEntry(char kind, const google::protobuf::MessageLite& message,
                 std::string& bytes) {
  const size_t start = bytes.size();
  message.AppendToString(&(bytes.append(kFrameBytes, '\0') += kind));
  FillFrame(bytes, start);
}

// The body of the entry that `bytes` start with; empty if it is damaged.
std::string_view UnframeEntry(std::string_view bytes) {
  if (bytes.size() < kFrameBytes) return {};
  uint32_t size = 0;
  uint64_t checksum = 0;
  CodedInputStream::ReadLittleEndian64FromArray(
      CodedInputStream::ReadLittleEndian32FromArray(
          reinterpret_cast<const uint8_t*>(bytes.data()), &size),
      &checksum);
  const std::string_view body = bytes.substr(kFrameBytes, size);
  const bool intact =
      body.size() == size && XXH3_64bits(body.data(), size) == checksum;
  return intact ? body : std::string_view();
}

bool IsSound(const Plan& plan) {
  return !plan.splits().empty() && plan.reducers() <= kMostReducers &&
         (plan.sampled_splits().empty() || plan.reducers() > 0) &&
         std::ranges::all_of(plan.sampled_splits(), [&](uint32_t split) {
           return std::cmp_less(split, plan.splits_size());
         });
}

// False if the entry cannot follow `history`.
bool Apply(std::string_view body, JobHistory& history) {
  const auto parse = [body](auto& message) {
    return message.ParseFromArray(body.data() + 1, body.size() - 1);
  };
  const char kind = body[0];
  if (JobRequest request;
      kind == kRequest && !history.request && parse(request)) {
    history.request = std::move(request);
  } else if (Plan plan; kind == kPlan && history.request && !history.plan &&
                        parse(plan) && IsSound(plan)) {
    history.plan = std::make_shared<const Plan>(std::move(plan));
  } else if (Bounds bounds; kind == kBounds && history.plan && parse(bounds)) {
    history.bounds = std::move(bounds);
  } else if (TaskDone done; kind == kDone && history.plan && parse(done)) {
    history.done.push_back(std::move(done));
  } else {
    return false;
  }
  return true;
}

}  // namespace

std::string FrameEntry(std::string_view body) {
  std::string entry(kFrameBytes, '\0');
  FillFrame(entry.append(body), 0);
  return entry;
}

absl::StatusOr<JobHistory> ParseJournal(std::string_view bytes) {
  JobHistory history;
  if (!bytes.starts_with(kMagic)) return history;
  int version = 0;
  std::from_chars(bytes.data() + kMagic.size(), bytes.data() + bytes.size(),
                  version);
  if (version > kVersion) {
    return absl::FailedPreconditionError(
        fmt::format("the journal has version {}, from a newer Millrace; this "
                    "one reads up to version {}",
                    version, kVersion));
  }
  if (!bytes.starts_with(Header())) return history;
  for (history.intact_bytes = Header().size();;) {
    const std::string_view body =
        UnframeEntry(bytes.substr(history.intact_bytes));
    if (body.empty() || !Apply(body, history)) return history;
    history.intact_bytes += kFrameBytes + body.size();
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
                               const std::string& output_dir) {
  constexpr double kSecondsWorthKeeping = 60;
  double seconds = 0;
  for (const TaskDone& done : history.done) seconds += done.seconds();
  if (seconds < kSecondsWorthKeeping) return absl::OkStatus();
  return absl::FailedPreconditionError(
      fmt::format("{} holds {:.0f} s of an unfinished job's work; give "
                  "--resume to carry on "
                  "with it, or --overwrite to start again",
                  JobFolder(output_dir), seconds));
}

absl::StatusOr<JournalWriter> JournalWriter::Open(const std::string& path,
                                                  uint64_t intact_bytes) {
  MR_ASSIGN_OR_RETURN(File file,
                      File::Open(path, O_WRONLY | O_CREAT | O_APPEND, 0600));
  MR_ASSIGN_OR_RETURN(const uint64_t size, file.Size());
  if (size != intact_bytes && ftruncate(file.fd(), intact_bytes) != 0) {
    return ErrnoError("truncate", path);
  }
  JournalWriter writer(std::move(file));
  if (intact_bytes == 0) writer.unwritten_ = Header();
  return writer;
}

void JournalWriter::Add(const JobRequest& request) {
  AppendEntry(kRequest, request, unwritten_);
}

void JournalWriter::Add(const Plan& plan) {
  AppendEntry(kPlan, plan, unwritten_);
}

void JournalWriter::Add(const Bounds& bounds) {
  AppendEntry(kBounds, bounds, unwritten_);
}

void JournalWriter::Add(const TaskDone& done) {
  AppendEntry(kDone, done, unwritten_);
}

absl::Status JournalWriter::Flush() {
  unsynced_ |= !unwritten_.empty();
  return file_.Write(std::exchange(unwritten_, {}));
}

absl::Status JournalWriter::Sync() {
  if (!std::exchange(unsynced_, false)) return absl::OkStatus();
  MR_RETURN_IF_ERROR(file_.Sync());
  return SyncDirectory(std::filesystem::path(file_.name()).parent_path());
}

}  // namespace millrace
