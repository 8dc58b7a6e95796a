// Finds the input files below a folder.

#ifndef MILLRACE_STORE_WALK_H_
#define MILLRACE_STORE_WALK_H_

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"

namespace millrace {

struct FoundFile {
  // A hash of the real path. Inode numbers would not do: hard links share one,
  // and on some mounts other files do too.
  using Id = std::pair<uint64_t, uint64_t>;

  FoundFile(std::string path, std::string_view real_path,
            const struct stat& info);

  std::string path;
  Id id;
  uint64_t size;
  int64_t modified_ns;
  bool all_may_read;
};

// What the job itself writes, which a walk leaves out. Both are real paths.
struct OwnPlaces {
  std::string output_dir;
  std::string report;
};

// Patterns as for fnmatch. One with a slash is for the path, whole or below the
// folder that is walked, and any other for a name.
struct NameFilter {
  std::vector<std::string> include;  // If there are any, a file must match one.
  std::vector<std::string> exclude;  // Files and folders.
};

struct Walk {
  std::vector<FoundFile> files;  // In byte order of their paths.
  uint64_t hidden = 0;           // The names left out for starting with a dot.
  bool has_output_dir = false;
};

// Follows links, and enters each real folder once. Skips hidden names, special
// files and the markers that jobs leave beside their results.
absl::StatusOr<Walk> WalkFolder(const std::string& folder, const OwnPlaces& own,
                                const NameFilter& filter);

// Fails if a job is running in `folder`, or has stopped there without a result.
absl::Status CheckNoJobIsAtWork(const std::string& folder);

}  // namespace millrace

#endif  // MILLRACE_STORE_WALK_H_
