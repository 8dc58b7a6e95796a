// A result as one stream of bytes: a single file, or standard output.

#ifndef MILLRACE_STORE_ONE_OUTPUT_H_
#define MILLRACE_STORE_ONE_OUTPUT_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/file.h"

namespace millrace {

// Writes the files of `paths`, one after another, to a new file `path`, and
// syncs it. It gets the permissions of the file `like`, if there is one.
absl::Status JoinFiles(const std::vector<std::string>& paths,
                       const std::string& path, const std::string& like);

// Where a job for `-o -` keeps its files until it has succeeded.
class PrintedOutput {
 public:
  // Makes a private folder in `parent`. The result is for `out`, if that is
  // open. Otherwise it is for standard output, and whatever this process and
  // its children print from now on goes to stderr.
  static absl::StatusOr<PrintedOutput> Create(const std::string& parent,
                                              File out = {});

  const std::string& folder() const { return folder_; }

  // Prints the result in that folder. A reader that leaves early is no error.
  absl::Status Print() const;

 private:
  PrintedOutput(std::string folder, File out)
      : folder_(std::move(folder)), out_(std::move(out)) {}

  std::string folder_;
  File out_;
};

}  // namespace millrace

#endif  // MILLRACE_STORE_ONE_OUTPUT_H_
