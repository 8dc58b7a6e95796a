// From the INPUT arguments to the files of a job.

#ifndef MILLRACE_RECORDS_LISTING_LISTING_H_
#define MILLRACE_RECORDS_LISTING_LISTING_H_

#include <cstdint>
#include <string>
#include <vector>

#include "base/status.h"
#include "proto/job.pb.h"
#include "store/walk.h"

namespace millrace {

struct InputList {
  // Files and directories. "-" is stdin; it and other pipes are spooled.
  std::vector<std::string> inputs;
  // Files that name further inputs, one a line. Each counts as one input.
  std::vector<std::string> list_files;
  // What the job itself writes, for walks to leave out. Either may be empty.
  std::string output_dir;
  std::string report;
  NameFilter filter;  // For walks.
};

struct Listing {
  // One piece per file, in input order, each covering its whole file.
  std::vector<Piece> files;
  uint32_t inputs = 0;  // How many there were, with those that hold no file.
  bool walks_output_dir = false;
  uint64_t hidden = 0;  // The hidden files and folders that walks left out.
};

// Refuses a missing or unreadable input by name. Copies pipes into `spool_dir`,
// under names made from their contents, whose hash stands in the stamp for a
// time. A file that several inputs hold is listed for each; PlanSplits drops
// the repeats.
absl::StatusOr<Listing> ListInputs(const InputList& list,
                                   const std::string& spool_dir);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_LISTING_LISTING_H_
