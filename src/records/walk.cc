#include "records/walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "absl/cleanup/cleanup.h"
#include "base/log.h"
#include "base/parallel.h"
#include "records/input_file.h"

namespace millrace {
namespace {

struct Folder {
  std::string path;  // Ends in a slash, so it sorts as the paths below it do.
  std::vector<FoundFile> files;
  std::vector<Folder> folders;
};

absl::Status AddEntry(int fd, const char* name, Folder& folder) {
  std::string path = folder.path + name;
  struct stat info;
  if (fstatat(fd, name, &info, AT_SYMLINK_NOFOLLOW) != 0) {
    return InputError("read", path);
  }
  if (S_ISDIR(info.st_mode)) {
    folder.folders.push_back({path + '/'});
  } else if (S_ISLNK(info.st_mode) && fstatat(fd, name, &info, 0) != 0) {
    if (errno != ENOENT && errno != ELOOP) return InputError("read", path);
    LogWarning(fmt::format("skipping {}, a link to nothing", path));
  } else if (S_ISREG(info.st_mode)) {
    folder.files.emplace_back(std::move(path), info);
  }
  return absl::OkStatus();
}

absl::Status ReadEntries(Folder& folder) {
  DIR* stream = opendir(folder.path.c_str());
  if (stream == nullptr) return InputError("read", folder.path);
  const absl::Cleanup close_stream = [stream] { closedir(stream); };
  for (;;) {
    errno = 0;
    const dirent* entry = readdir(stream);
    if (entry == nullptr) break;
    if (entry->d_name[0] == '.' || entry->d_name[0] == '_') continue;
    MR_RETURN_IF_ERROR(AddEntry(dirfd(stream), entry->d_name, folder));
  }
  if (errno != 0) return InputError("read", folder.path);
  std::ranges::sort(folder.files, {}, &FoundFile::path);
  std::ranges::sort(folder.folders, {}, &Folder::path);
  return absl::OkStatus();
}

void MoveFilesInOrder(Folder& folder, std::vector<FoundFile>& out) {
  auto child = folder.folders.begin();
  const auto no_child = folder.folders.end();
  for (FoundFile& file : folder.files) {
    while (child != no_child && child->path < file.path) {
      MoveFilesInOrder(*child++, out);
    }
    out.push_back(std::move(file));
  }
  while (child != no_child) MoveFilesInOrder(*child++, out);
}

}  // namespace

FoundFile::FoundFile(std::string path, const struct stat& info)
    : path(std::move(path)),
      id(info.st_dev, info.st_ino),
      size(info.st_size),
      modified_ns(ModifiedNanoseconds(info)),
      all_may_read((info.st_mode & 0444) == 0444) {}

absl::StatusOr<std::vector<FoundFile>> WalkFolder(const std::string& folder) {
  Folder top = {folder.ends_with('/') ? folder : folder + '/'};
  size_t count = 0;
  for (std::vector<Folder*> level = {&top}; !level.empty();) {
    MR_RETURN_IF_ERROR(ForEachAtOnce(
        level.size(), [&](size_t i) { return ReadEntries(*level[i]); }));
    for (Folder* parent : std::exchange(level, {})) {
      count += parent->files.size();
      for (Folder& child : parent->folders) level.push_back(&child);
    }
  }
  std::vector<FoundFile> files;
  files.reserve(count);
  MoveFilesInOrder(top, files);
  return files;
}

}  // namespace millrace
