// The few things that are done to many files at once.

#ifndef MILLRACE_STORE_FOLDERS_H_
#define MILLRACE_STORE_FOLDERS_H_

#include <functional>
#include <string>
#include <vector>

#include "base/status.h"

namespace millrace {

// The names in `dir`, in byte order; none if it is missing.
absl::StatusOr<std::vector<std::string>> ListNames(const std::string& dir);

// Makes a folder that only its owner can enter, unless it exists.
absl::Status MakeFolder(const std::string& path);

// Files, or folders with a slash at the end. Passes over those that are
// missing, and over folders that the user may only pass through.
absl::Status SyncFiles(const std::vector<std::string>& paths);

// Whether anything has this name, if only a link to nothing.
bool Exists(const std::string& path);

// Not a link to one.
bool IsFolder(const std::string& path);
bool IsRegularFile(const std::string& path);
bool IsExecutable(const std::string& path);

absl::Status RenameFile(const std::string& from, const std::string& to);

// Whether it was there, and is now gone.
bool RemoveFile(const std::string& path);

// Removes what is in `dir` and has a name that `doomed` picks. What cannot be
// removed is only wasted space, so it is left in silence.
void RemoveFrom(const std::string& dir,
                const std::function<bool(const std::string&)>& doomed);
bool RemoveEmptyFolder(const std::string& dir);

// Removes the folder too.
void RemoveFolder(const std::string& dir);

// Frees the page cache that synced files hold. Only a hint.
void DropFromCache(const std::vector<std::string>& paths);

// The absolute path, with no links and no dots; `path` itself if it has none.
std::string RealPath(const std::string& path);

}  // namespace millrace

#endif  // MILLRACE_STORE_FOLDERS_H_
