// Finds the input files below a folder.

#ifndef MILLRACE_RECORDS_WALK_H_
#define MILLRACE_RECORDS_WALK_H_

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"

namespace millrace {

struct FoundFile {
  FoundFile(std::string path, const struct stat& info);

  std::string path;
  std::pair<dev_t, ino_t> id;
  uint64_t size;
  int64_t modified_ns;
  bool all_may_read;
};

// In byte order of their paths. Skips special files, links to folders, and
// names that start with "_" or ".".
absl::StatusOr<std::vector<FoundFile>> WalkFolder(const std::string& folder);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_WALK_H_
