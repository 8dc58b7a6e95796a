// Temp-file-and-rename: readers see all of a file or none of it.

#ifndef MILLRACE_STORE_ATOMIC_FILE_H_
#define MILLRACE_STORE_ATOMIC_FILE_H_

#include <string>
#include <string_view>

#include "base/file.h"

namespace millrace {

enum class Durability { kUnsynced, kSynced };

class AtomicFile {
 public:
  // Starts a temporary file beside `path`, named PATH.PID.tmp.
  static absl::StatusOr<AtomicFile> Create(const std::string& path,
                                           mode_t mode = 0666);

  AtomicFile(AtomicFile&& other) noexcept;
  // Removes the temporary file unless it was committed.
  ~AtomicFile();

  const File& file() const { return file_; }
  const std::string& path() const { return path_; }

  // Gives the file its final name. kSynced syncs the contents first; the name
  // itself is durable after SyncDirectory.
  absl::Status Commit(Durability durability);

 private:
  AtomicFile(File file, std::string path);

  File file_;
  std::string path_;
  std::string temporary_;  // Empty once committed.
};

absl::Status WriteFileAtomically(const std::string& path,
                                 std::string_view contents,
                                 Durability durability, mode_t mode = 0666);

}  // namespace millrace

#endif  // MILLRACE_STORE_ATOMIC_FILE_H_
