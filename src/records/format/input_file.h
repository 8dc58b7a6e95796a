// An input file, opened for one of its pieces.

#ifndef MILLRACE_RECORDS_FORMAT_INPUT_FILE_H_
#define MILLRACE_RECORDS_FORMAT_INPUT_FILE_H_

#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "base/file.h"
#include "base/progress.h"
#include "proto/job.pb.h"
#include "records/codec/byte_source.h"

namespace millrace {

int64_t ModifiedNanoseconds(const struct stat& info);

absl::Status FileChanged(std::string_view name);

// The text of errno as bad input, if it says that the user's file is missing or
// forbidden.
absl::Status InputError(std::string_view action, std::string_view name);

// Finds the files of pieces. It keeps the last one's folder open, because to
// follow a long path takes longer than to read a small file.
class InputFinder {
 public:
  // An empty `working_dir` is this process's.
  explicit InputFinder(std::string working_dir)
      : working_dir_(std::move(working_dir)) {}

  absl::StatusOr<File> Open(const Piece& piece);
  // Fails if the file is not as it was listed.
  absl::Status CheckUnchanged(const Piece& piece);

 private:
  // Returns the file's name within `folder_`.
  absl::StatusOr<const char*> EnterFolderOf(const Piece& piece);

  std::string working_dir_;
  File folder_;  // Its name is the start of the last path.
};

class InputFile {
 public:
  // `piece` and `format` must outlive the result.
  static absl::StatusOr<InputFile> Open(InputFinder& finder, const Piece& piece,
                                        const InputFormat& format);

  // Fails if the file is not as it was listed.
  absl::Status CheckUnchanged() const;

  // Whether reading may start in the middle of the file.
  absl::StatusOr<bool> CanCut() const;

  // Where the first line or fixed record at or after `offset` starts. It looks
  // no further than `give_up`, which it then returns. Requires CanCut, but for
  // the two ends of the file.
  absl::StatusOr<uint64_t> Align(uint64_t offset, uint64_t give_up) const;

  // The bytes in [begin, end), as stored. This file must outlive the result.
  std::unique_ptr<ByteSource> Read(uint64_t begin, uint64_t end,
                                   Progress& progress) const;

 private:
  InputFile(File file, const Piece& piece, const InputFormat& format)
      : file_(std::move(file)), piece_(&piece), format_(&format) {}

  File file_;
  const Piece* piece_;
  const InputFormat* format_;
};

}  // namespace millrace

#endif  // MILLRACE_RECORDS_FORMAT_INPUT_FILE_H_
