// The files that attempts write and read, beside those of AtomicFile.

#ifndef MILLRACE_STORE_ATTEMPT_FILES_H_
#define MILLRACE_STORE_ATTEMPT_FILES_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "base/checksum.h"
#include "base/file.h"
#include "proto/task.pb.h"
#include "store/atomic_file.h"

namespace millrace {

// What an earlier attempt left: map output, or what it handed over.
absl::StatusOr<File> OpenAttemptFile(const std::string& path);

// A file in `dir` that has no name, and so goes when it is closed.
absl::StatusOr<File> CreateSpillFile(const std::string& dir);

// A file of the job's result. It starts writeback as it goes, and leaves
// nothing behind unless it is published.
class ResultFile {
 public:
  explicit ResultFile(AtomicFile file) : file_(std::move(file)) {}

  absl::Status Write(std::string_view bytes);
  absl::StatusOr<OutputSeal> Publish(Durability durability);

 private:
  AtomicFile file_;
  RunningChecksum checksum_;
  off_t written_ = 0;
  off_t written_back_ = 0;
};

// Reads the file, and gives the seal that it would get now.
absl::StatusOr<OutputSeal> ReadSeal(const std::string& path);
// OutputSeal::changed_ns of the file as it is now.
absl::StatusOr<int64_t> ChangeTimeOf(const std::string& path);

}  // namespace millrace

#endif  // MILLRACE_STORE_ATTEMPT_FILES_H_
