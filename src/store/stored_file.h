// Reading one version of a file, and telling when it is no longer that version.

#ifndef MILLRACE_STORE_STORED_FILE_H_
#define MILLRACE_STORE_STORED_FILE_H_

#include <sys/stat.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "base/file.h"
#include "proto/job.pb.h"

namespace millrace {

FileStamp StampOf(const struct stat& info);
absl::StatusOr<FileStamp> StampOf(const std::string& path);
// The same for a file that the user names, which must be regular and readable.
absl::StatusOr<FileStamp> StampOfReadable(const std::string& path);

inline bool SameStamp(const FileStamp& a, const FileStamp& b) {
  return a.size() == b.size() && a.modified_ns() == b.modified_ns();
}

absl::Status FileChanged(std::string_view name);

// The text of errno as bad input, if it says that the user's file is missing or
// forbidden.
absl::Status InputError(std::string_view action, std::string_view name);

// The file of a piece, as it was when it was listed.
class StoredFile {
 public:
  // `piece` must outlive it.
  StoredFile(File file, const Piece& piece)
      : file_(std::move(file)), piece_(&piece), size_(piece.stamp().size()) {}

  const std::string& name() const { return piece_->name(); }
  uint64_t size() const { return size_; }
  // Makes it seem to end there.
  void LimitTo(uint64_t size) { size_ = size; }

  // Fills `buffer`, or as much of it as there is up to size().
  absl::StatusOr<std::string_view> Read(uint64_t offset,
                                        std::span<char> buffer) const;
  // Fails if what has been read may be of another version.
  absl::Status CheckUnchanged() const;

 private:
  File file_;
  const Piece* piece_;
  uint64_t size_;
};

// Finds the files of pieces. It keeps the last one's folder open, because to
// follow a long path takes longer than to read a small file.
class InputFinder {
 public:
  // An empty `working_dir` is this process's.
  explicit InputFinder(std::string working_dir)
      : working_dir_(std::move(working_dir)) {}

  absl::StatusOr<StoredFile> Open(const Piece& piece);
  // Fails if the file is not as it was listed.
  absl::Status CheckUnchanged(const Piece& piece);

 private:
  // Returns the file's name within `folder_`.
  absl::StatusOr<const char*> EnterFolderOf(const Piece& piece);

  std::string working_dir_;
  File folder_;  // Its name is the start of the last path.
};

}  // namespace millrace

#endif  // MILLRACE_STORE_STORED_FILE_H_
