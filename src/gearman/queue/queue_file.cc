#include "gearman/queue/queue_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/log.h"
#include "store/atomic_file.h"
#include "store/log_file.h"

namespace millrace::gearman {
namespace {

constexpr std::string_view kFormatName = "millrace gearman queue, version ";
constexpr uint64_t kVersion = 1;
// For frames, and for blocks that are partly used.
constexpr uint64_t kSlackBytes = 64 << 10;

std::string FirstLine() { return FirstLineOfLog(kFormatName, kVersion); }

// Writes at the end of `file`, which is at `offset`, and advances that.
absl::Status WriteFrame(const File& file, std::string_view records,
                        uint64_t& offset) {
  MR_RETURN_IF_ERROR(file.Write(FrameHeader(records, offset)));
  offset += kFrameHeaderBytes + records.size();
  return file.Write(records);
}

absl::Status CheckFormat(std::string_view file) {
  const std::optional<uint64_t> version = VersionOfLog(file, kFormatName);
  if (version == kVersion) return absl::OkStatus();
  if (version < kVersion) return absl::DataLossError("it is not a queue file");
  return absl::InvalidArgumentError(fmt::format(
      "it has format version {}, and Millrace {} reads up to version {}",
      *version, MILLRACE_VERSION, kVersion));
}

absl::Status Damaged(size_t offset) {
  return absl::DataLossError(fmt::format(
      "it is damaged at byte {}; move it away to start with no jobs", offset));
}

using RecordVisitor = std::function<absl::Status(const Record&)>;

// `file` is a mapping. Returns the offset at which the intact frames end.
absl::StatusOr<size_t> ForEachRecord(std::string_view file,
                                     const RecordVisitor& visit) {
  MR_RETURN_IF_ERROR(CheckFormat(file));
  size_t end = FirstLine().size();
  // Pages that have been read would otherwise count as the server's memory.
  constexpr ptrdiff_t kReleaseBytes = 2 << 20;
  char* resident = const_cast<char*>(file.data());
  while (auto records = FrameAt(file, end)) {
    const size_t frame_size = kFrameHeaderBytes + records->size();
    while (!records->empty()) {
      const std::optional<Record> record = ParseRecord(*records);
      if (!record) return Damaged(end);
      MR_RETURN_IF_ERROR(visit(*record));
      records->remove_prefix(record->bytes.size());
      for (; records->data() - resident > kReleaseBytes;
           resident += kReleaseBytes) {
        madvise(resident, kReleaseBytes, MADV_DONTNEED);
      }
    }
    end += frame_size;
  }
  for (size_t offset = end; offset < file.size(); ++offset) {
    if (FrameAt(file, offset)) return Damaged(end);
  }
  return end;
}

// Visits the jobs that the first `size` bytes add and do not remove, and
// returns as above.
absl::StatusOr<size_t> ForEachLiveJob(const std::string& path, size_t size,
                                      const RecordVisitor& visit) {
  MR_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  MR_ASSIGN_OR_RETURN(const size_t file_size, file.Size());
  size = std::min(size, file_size);
  if (size == 0) return WithContext(CheckFormat(""), path);
  void* mapping = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.fd(), 0);
  if (mapping == MAP_FAILED) return ErrnoError("read", path);
  const absl::Cleanup unmap = [&] { munmap(mapping, size); };
  const std::string_view bytes(static_cast<const char*>(mapping), size);

  // With their places: if the clock is set back, an id may come round again.
  absl::flat_hash_map<uint64_t, const char*> removals;
  const auto checked = ForEachRecord(bytes, [&](const Record& record) {
    if (!record.added) removals[record.id] = record.bytes.data();
    return absl::OkStatus();
  });
  MR_RETURN_IF_ERROR(WithContext(checked.status(), path));
  return ForEachRecord(bytes, [&](const Record& record) {
    const auto removal = removals.find(record.id);
    const bool live =
        removal == removals.end() || removal->second < record.bytes.data();
    return live ? visit(record) : absl::OkStatus();
  });
}

// Makes `dir` and its parents, for their owner alone and durably.
absl::Status MakeFolder(const std::filesystem::path& dir) {
  if (access(dir.c_str(), F_OK) == 0) return absl::OkStatus();
  const auto parent = dir.has_parent_path() ? dir.parent_path() : ".";
  if (parent != dir) MR_RETURN_IF_ERROR(MakeFolder(parent));
  if (mkdir(dir.c_str(), 0700) != 0 && errno != EEXIST) {
    return ErrnoError("create", dir.native());
  }
  return SyncDirectory(parent);
}

// Removes what a server that was killed while it compacted left behind.
void RemoveTemporaries(const std::string& dir) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(dir, ignored)) {
    const std::filesystem::path& path = entry.path();
    if (path.extension() == ".tmp" && path.stem().stem() == "queue") {
      unlink(path.c_str());
    }
  }
}

}  // namespace

absl::StatusOr<QueueFile> QueueFile::Open(const std::string& dir,
                                          const Visitor& restore) {
  MR_RETURN_IF_ERROR(MakeFolder(dir));
  MR_ASSIGN_OR_RETURN(File lock,
                      File::Open(dir + "/lock", O_RDWR | O_CREAT, 0600));
  if (flock(lock.fd(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return ErrnoError("lock", lock.name());
    return absl::UnavailableError(fmt::format(
        "another server keeps its jobs in {}; give this one its own --state",
        dir));
  }
  RemoveTemporaries(dir);
  QueueFile queue(dir, std::move(lock));
  MR_RETURN_IF_ERROR(queue.Load(restore));
  return queue;
}

absl::Status QueueFile::Load(const Visitor& restore) {
  struct stat info = {};
  if (stat(path().c_str(), &info) != 0) {
    if (errno != ENOENT) return ErrnoError("examine", path());
    MR_RETURN_IF_ERROR(
        WriteFileAtomically(path(), FirstLine(), Durability::kSynced, 0600));
  }
  const auto visit = [&](const Record& record) {
    restore(record.id, *record.added);
    live_ += {1, record.bytes.size()};
    return absl::OkStatus();
  };
  MR_ASSIGN_OR_RETURN(size_, ForEachLiveJob(path(), SIZE_MAX, visit));
  if (std::cmp_greater(info.st_size, size_)) {
    LogWarning(fmt::format("{}: dropping an unfinished write of {} bytes",
                           path(), info.st_size - size_));
  }
  return Reopen();
}

absl::Status QueueFile::Reopen() {
  MR_ASSIGN_OR_RETURN(File file, ContinueLog(path(), size_));
  MR_RETURN_IF_ERROR(file.Sync());
  MR_RETURN_IF_ERROR(SyncDirectory(dir_));
  file_ = std::move(file);
  reserved_end_ = size_;
  Reserve(0, live_.jobs).IgnoreError();  // Only new jobs depend on it.
  return absl::OkStatus();
}

absl::Status QueueFile::CheckFreeSpace(uint64_t bytes) const {
  struct statvfs disk = {};
  if (statvfs(dir_.c_str(), &disk) != 0 || disk.f_blocks == 0 ||
      (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize >=
          bytes) {
    return absl::OkStatus();
  }
  errno = ENOSPC;
  return ErrnoError("write", path());
}

absl::Status QueueFile::Reserve(uint64_t bytes, uint64_t jobs) {
  const uint64_t end =
      size_ + bytes + jobs * (kFrameHeaderBytes + kRemovalBytes);
  if (end + kSlackBytes / 2 <= reserved_end_) return absl::OkStatus();
  const uint64_t start = std::max(reserved_end_, size_);
  if (fallocate(file_.fd(), FALLOC_FL_KEEP_SIZE, start,
                end + kSlackBytes - start) != 0 &&
      errno != EOPNOTSUPP) {
    return ErrnoError("write", path());
  }
  reserved_end_ = end + kSlackBytes;
  return absl::OkStatus();
}

absl::Status QueueFile::Append(const ChangeBatch& batch) {
  if (!file_.is_open()) MR_RETURN_IF_ERROR(Reopen());
  JobTally live = live_;
  (live += batch.added) -= batch.removed;
  if (batch.added.jobs > 0) {
    // A rewrite copies all the unfinished jobs, so they count again.
    MR_RETURN_IF_ERROR(
        CheckFreeSpace(batch.records.size() + live.bytes +
                       batch.added.jobs * (kFrameHeaderBytes + kRemovalBytes) +
                       2 * kSlackBytes));
    MR_RETURN_IF_ERROR(Reserve(batch.records.size(), live.jobs));
  }
  absl::Cleanup start_afresh = [&] { file_ = File(); };
  uint64_t size = size_;
  MR_RETURN_IF_ERROR(WriteFrame(file_, batch.records, size));
  MR_RETURN_IF_ERROR(file_.Sync());
  std::move(start_afresh).Cancel();
  size_ = size;
  live_ = live;
  return absl::OkStatus();
}

absl::Status QueueFile::Store(ChangeBatch& batch) {
  if (!Append(batch).ok()) {
    // Finished jobs must not wait for room, because they are what makes room.
    ChangeBatch removals = batch.TakeRemovals();
    if (removals.removed.jobs > 0 && !Append(removals).ok()) {
      if (absl::Status status = Rewrite(removals); !status.ok()) {
        batch.Append(std::move(removals));
        return status;
      }
    }
    if (dead_bytes() >
        live_.bytes / 4 + FirstLine().size() + 2 * kFrameHeaderBytes) {
      Rewrite({}).IgnoreError();  // If it mattered, Append fails too.
    }
    MR_RETURN_IF_ERROR(Append(batch));
  }
  std::exchange(batch, {});  // Unlike an assignment, this frees its memory.
  return absl::OkStatus();
}

absl::Status QueueFile::CompactIfWasteful() {
  constexpr uint64_t kTolerableWaste = 16 << 20;
  // After a failure, the next try waits for as much waste again.
  if (dead_bytes() < waste_at_failure_ + std::max(kTolerableWaste, size_ / 2)) {
    return absl::OkStatus();
  }
  waste_at_failure_ = dead_bytes();
  return Rewrite({});
}

absl::Status QueueFile::Rewrite(const ChangeBatch& removals) {
  JobTally live = live_;
  live -= removals.removed;
  // Cutting the file short takes no room at all.
  uint64_t size = FirstLine().size();
  if (live.jobs > 0) {
    MR_RETURN_IF_ERROR(CheckFreeSpace(live.bytes));
    MR_ASSIGN_OR_RETURN(size, ReplaceWithCopy(removals));
  }
  file_ = File();
  size_ = size;
  live_ = live;
  waste_at_failure_ = 0;
  // Should this fail, the next Append does it again.
  Reopen().IgnoreError();
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> QueueFile::ReplaceWithCopy(
    const ChangeBatch& removals) const {
  constexpr size_t kFrameBytes = 1 << 20;
  absl::flat_hash_set<uint64_t> gone;
  for (const Record& record : RecordsOf(removals)) gone.insert(record.id);
  MR_ASSIGN_OR_RETURN(AtomicFile out, AtomicFile::Create(path(), 0600));
  MR_RETURN_IF_ERROR(out.file().Write(FirstLine()));
  uint64_t size = FirstLine().size();
  std::string frame;
  const auto end = ForEachLiveJob(path(), size_, [&](const Record& record) {
    if (!gone.contains(record.id)) frame += record.bytes;
    if (frame.size() < kFrameBytes) return absl::OkStatus();
    return WriteFrame(out.file(), std::exchange(frame, {}), size);
  });
  MR_RETURN_IF_ERROR(end.status());
  if (*end < size_) return WithContext(Damaged(*end), path());
  MR_RETURN_IF_ERROR(WriteFrame(out.file(), frame, size));
  // With a frame after them, damage to the jobs cannot pass for a torn write.
  MR_RETURN_IF_ERROR(WriteFrame(out.file(), "", size));
  MR_RETURN_IF_ERROR(out.Commit(Durability::kSynced));
  return size;
}

}  // namespace millrace::gearman
