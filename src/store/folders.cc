#include "store/folders.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/file.h"
#include "base/parallel.h"

namespace millrace {

absl::StatusOr<std::vector<std::string>> ListNames(const std::string& dir) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(dir, error), end;
       !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    errno = error.value();
    return ErrnoError("list", dir);
  }
  std::ranges::sort(names);
  return names;
}

absl::Status MakeFolder(const std::string& path) {
  return mkdir(path.c_str(), 0700) == 0 || errno == EEXIST
             ? absl::OkStatus()
             : ErrnoError("create", path);
}

absl::Status SyncFiles(const std::vector<std::string>& paths) {
  return ForEachAtOnce(paths.size(), [&](size_t i) {
    const File file(open(paths[i].c_str(), O_RDONLY | O_CLOEXEC), paths[i]);
    if (file.is_open()) return file.Sync();
    return errno == ENOENT || (errno == EACCES && paths[i].ends_with('/'))
               ? absl::OkStatus()
               : ErrnoError("open", paths[i]);
  });
}

bool Exists(const std::string& path) {
  struct stat info;
  return lstat(path.c_str(), &info) == 0;
}

bool IsFolder(const std::string& path) {
  struct stat info;
  return lstat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
}

bool IsRegularFile(const std::string& path) {
  struct stat info;
  return stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode);
}

bool IsExecutable(const std::string& path) {
  return access(path.c_str(), X_OK) == 0;
}

absl::Status RenameFile(const std::string& from, const std::string& to) {
  return std::rename(from.c_str(), to.c_str()) == 0 ? absl::OkStatus()
                                                    : ErrnoError("create", to);
}

bool RemoveFile(const std::string& path) { return unlink(path.c_str()) == 0; }

void RemoveFrom(const std::string& dir,
                const std::function<bool(const std::string&)>& doomed) {
  absl::StatusOr<std::vector<std::string>> names = ListNames(dir);
  if (!names.ok()) return;
  std::erase_if(*names, std::not_fn(doomed));
  ForEachAtOnce(names->size(), [&](size_t i) {
    std::error_code ignored;
    std::filesystem::remove_all(dir + "/" + (*names)[i], ignored);
    return absl::OkStatus();
  }).IgnoreError();
}

bool RemoveEmptyFolder(const std::string& dir) {
  return rmdir(dir.c_str()) == 0;
}

void RemoveFolder(const std::string& dir) {
  // An attempt that has lost may still add a file, until the folder is gone.
  constexpr int kTries = 5;
  for (int i = 0; i < kTries && rmdir(dir.c_str()) != 0 && errno == ENOTEMPTY;
       ++i) {
    RemoveFrom(dir, [](const std::string&) { return true; });
  }
}

void DropFromCache(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    const absl::StatusOr<File> file = File::Open(path, O_RDONLY);
    if (file.ok()) posix_fadvise(file->fd(), 0, 0, POSIX_FADV_DONTNEED);
  }
}

std::string RealPath(const std::string& path) {
  std::error_code error;
  const std::string real = std::filesystem::canonical(path, error);
  return error ? path : real;
}

}  // namespace millrace
