// Output by key. An attempt still writes one file, which holds segments that
// are each for one key's folder. The commit spreads those out.
//
//   kKeyedFileStart, and then for each segment: the sizes of its folder's name
//   and of its data, in 8 bytes each; the name; the data
//
// A segment with no name is what each key's file starts with.

#ifndef MILLRACE_STORE_KEYED_FILES_H_
#define MILLRACE_STORE_KEYED_FILES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace millrace {

inline constexpr std::string_view kKeyedFileStart = "millrace keyed output 1\n";
inline constexpr size_t kMostKeys = 100'000;

absl::Status TooManyKeys();

// All of a segment but its data.
std::string SegmentHead(std::string_view folder, uint64_t size);

// Makes the folder `dir`, and in it a folder for each key with a file
// `file_name` that has its segments from all of `paths`, in order. It also
// writes the list of the folders, and syncs all. It keeps only a few files
// open.
absl::Status SpreadByKey(const std::vector<std::string>& paths,
                         const std::string& dir, const std::string& file_name);

// The folders that the list in `dir` names; none if there is no list.
absl::StatusOr<std::vector<std::string>> KeyFolders(const std::string& dir);

}  // namespace millrace

#endif  // MILLRACE_STORE_KEYED_FILES_H_
