// The file that background jobs survive in: a line that names the format, then
// checksummed frames of records. Each frame is synced before the next is
// written, so a crash can tear only the last.
//
// A full disk must not stop the queue from draining. So a job is taken only
// while there is room to record its end, and to rewrite the file.

#ifndef MILLRACE_GEARMAN_QUEUE_QUEUE_FILE_H_
#define MILLRACE_GEARMAN_QUEUE_QUEUE_FILE_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "gearman/queue/queue_records.h"

namespace millrace::gearman {

class QueueFile {
 public:
  using Visitor = std::function<void(uint64_t id, const Submission& job)>;

  // Makes and locks `dir`, and shows `restore` the stored jobs, oldest first.
  // A damaged file, or one from a later release, is refused and left as it is.
  static absl::StatusOr<QueueFile> Open(const std::string& dir,
                                        const Visitor& restore);

  // Writes and syncs, and empties `batch`. After an error it holds what is yet
  // to be stored.
  absl::Status Store(ChangeBatch& batch);
  // Rewrites the file without its finished jobs, if they are most of it.
  absl::Status CompactIfWasteful();

 private:
  QueueFile(std::string dir, File lock)
      : dir_(std::move(dir)), lock_(std::move(lock)) {}

  std::string path() const { return dir_ + "/queue"; }
  absl::Status Load(const Visitor& restore);
  absl::Status Reopen();
  absl::Status Append(const ChangeBatch& batch);
  absl::Status CheckFreeSpace(uint64_t bytes) const;
  // Claims the disk for `bytes` more, and for the removals of `jobs`.
  absl::Status Reserve(uint64_t bytes, uint64_t jobs);
  // Leaves out the finished jobs, and those of `removals`.
  absl::Status Rewrite(const ChangeBatch& removals);
  // Returns the new size.
  absl::StatusOr<uint64_t> ReplaceWithCopy(const ChangeBatch& removals) const;
  uint64_t dead_bytes() const { return size_ - live_.bytes; }

  std::string dir_;
  File lock_;
  File file_;          // Closed after an error, until the next Append.
  uint64_t size_ = 0;  // Up to the end of the last synced frame.
  uint64_t reserved_end_ = 0;
  JobTally live_;
  uint64_t waste_at_failure_ = 0;  // When compaction last failed.
};

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_QUEUE_QUEUE_FILE_H_
