#include "store/walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "base/log.h"
#include "base/parallel.h"
#include "store/folders.h"
#include "store/job_lock.h"
#include "store/places.h"
#include "store/receipt.h"
#include "store/stored_file.h"

namespace millrace {
namespace {

struct Folder {
  // Both end in a slash, so the first sorts as the paths below it do.
  std::string path;
  std::string real_path;
  bool is_link = false;
  size_t top_size = path.size();  // Of the path of the folder that is walked.

  std::vector<FoundFile> files;
  std::vector<Folder> folders;
  uint64_t hidden = 0;
  uint64_t result_files = 0;  // Those of `files` that a job has written.
};

std::string WithSlash(const std::string& path) {
  return path.empty() || path.ends_with('/') ? path : path + '/';
}

// Those of Millrace, Hadoop, Spark and Databricks. `_logs` and `_metadata` may
// be a user's own, so they count only in a finished job's folder.
bool IsMarker(std::string_view name, bool beside_success) {
  return name == kSuccess || name == kSkipped || name == "_temporary" ||
         name == "_spark_metadata" || name == "_delta_log" ||
         name == "_common_metadata" || name.starts_with("_started_") ||
         name.starts_with("_committed_") ||
         (beside_success && (name == "_logs" || name == "_metadata"));
}

bool Matches(const std::vector<std::string>& patterns, const Folder& folder,
             const std::string& name) {
  return std::ranges::any_of(patterns, [&](std::string pattern) {
    if (pattern.ends_with('/')) pattern.pop_back();
    const bool is_path = pattern.find('/') != std::string::npos;
    const auto matches = [&](const std::string& text) {
      return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
    };
    return is_path ? matches(folder.path.substr(folder.top_size) + name) ||
                         matches(folder.path + name)
                   : matches(name);
  });
}

absl::Status AddEntry(int fd, const std::string& name, const OwnPlaces& own,
                      const NameFilter& filter, Folder& folder) {
  std::string path = folder.path + name;
  struct stat info;
  if (fstatat(fd, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) {
    return InputError("read", path);
  }
  const bool is_link = S_ISLNK(info.st_mode);
  if (is_link && fstatat(fd, name.c_str(), &info, 0) != 0) {
    if (errno != ENOENT && errno != ELOOP) return InputError("read", path);
    LogWarning(fmt::format("skipping {}, a link to nothing", path));
    return absl::OkStatus();
  }
  const std::string real_path =
      is_link ? RealPath(path) : folder.real_path + name;
  if (S_ISDIR(info.st_mode)) {
    folder.folders.push_back(
        {path + '/', WithSlash(real_path), is_link, folder.top_size});
  } else if (!filter.include.empty() &&
             !Matches(filter.include, folder, name)) {
    return absl::OkStatus();
  } else if (!S_ISREG(info.st_mode)) {
    LogWarning(fmt::format("skipping {}, which is no regular file", path));
  } else if (real_path != own.report) {
    folder.files.emplace_back(std::move(path), real_path, info);
    folder.result_files += IsOutputName(name) ? 1 : 0;
  }
  return absl::OkStatus();
}

absl::Status ReadEntries(const OwnPlaces& own, const NameFilter& filter,
                         Folder& folder) {
  DIR* stream = opendir(folder.path.c_str());
  if (stream == nullptr) return InputError("read", folder.path);
  const absl::Cleanup close_stream = [stream] { closedir(stream); };
  std::vector<std::string> names;
  errno = 0;
  while (const dirent* entry = readdir(stream)) {
    names.emplace_back(entry->d_name);
    errno = 0;
  }
  if (errno != 0) return InputError("read", folder.path);

  const bool has_success = std::ranges::count(names, kSuccess) > 0;
  for (const std::string& name : names) {
    if (name.starts_with(kJobFolder)) {
      if (folder.real_path == WithSlash(own.output_dir)) continue;
      MR_RETURN_IF_ERROR(CheckNoJobIsAtWork(folder.path));
    } else if (name.starts_with('.')) {
      folder.hidden += name != "." && name != ".." ? 1 : 0;
    } else if (!IsMarker(name, has_success) &&
               !Matches(filter.exclude, folder, name)) {
      MR_RETURN_IF_ERROR(AddEntry(dirfd(stream), name, own, filter, folder));
    }
  }
  std::ranges::sort(folder.files, {}, &FoundFile::path);
  std::ranges::sort(folder.folders, {}, &Folder::path);
  return absl::OkStatus();
}

class Walker {
 public:
  Walker(const std::string& top, const OwnPlaces& own, const NameFilter& filter)
      : own_(own),
        filter_(filter),
        top_{WithSlash(top), WithSlash(RealPath(top))} {}

  absl::StatusOr<Walk> Run() && {
    MR_RETURN_IF_ERROR(ReadAll());
    walk_.files.reserve(files_);
    Gather(top_);
    if (result_files_ > 0 && result_files_ < files_) {
      LogWarning(fmt::format(
          "{} holds a job's result, which is read along with the other files "
          "of {}",
          a_result_, top_.path));
    }
    return std::move(walk_);
  }

 private:
  // A level at a time, so that the waits for the disk overlap. Links wait until
  // no plain folder is left, so a file keeps its plain name if it has one.
  absl::Status ReadAll() {
    std::vector<Folder*> level = {&top_};
    std::vector<Folder*> links;
    entered_.insert(top_.real_path);
    while (!level.empty()) {
      MR_RETURN_IF_ERROR(ForEachAtOnce(level.size(), [&](size_t i) {
        return ReadEntries(own_, filter_, *level[i]);
      }));
      for (Folder* parent : std::exchange(level, {})) {
        if (parent->real_path == WithSlash(own_.output_dir))
          DropOwnResult(*parent);
        files_ += parent->files.size();
        result_files_ += parent->result_files;
        for (Folder& child : parent->folders) {
          if (child.is_link) {
            links.push_back(&child);
          } else if (Enter(child)) {
            level.push_back(&child);
          }
        }
      }
      if (!level.empty()) continue;
      std::ranges::sort(links, {}, &Folder::path);
      for (Folder* link : std::exchange(links, {})) {
        if (Enter(*link)) level.push_back(link);
      }
    }
    return absl::OkStatus();
  }

  // After a job that walked its own output folder too, the result there is not
  // input. Any other result is meant to be read, and so stays for the job to
  // refuse to replace it.
  void DropOwnResult(Folder& output) {
    walk_.has_output_dir = true;
    const std::optional<Receipt> receipt = ReadReceipt(output.path);
    if (!receipt || !receipt->walks_output_dir()) return;
    std::erase_if(output.files, [&](const FoundFile& file) {
      return IsOutputName(file.path.substr(output.path.size()));
    });
    output.result_files = 0;
  }

  // Whether `folder` is to be read.
  bool Enter(const Folder& folder) {
    if (!entered_.insert(folder.real_path).second) return false;
    // The current folder is the output folder only for want of another.
    if (folder.real_path == WithSlash(own_.output_dir) &&
        own_.output_dir != RealPath(".")) {
      if (HoldsUsersFiles(folder)) {
        LogWarning(fmt::format(
            "skipping {}, the job's own output folder; to read the other files "
            "in it, name it as an input",
            folder.path));
      }
      return false;
    }
    if (!top_.real_path.starts_with(folder.real_path)) return true;
    LogWarning(fmt::format("skipping {}, a link to a folder above {}",
                           folder.path, top_.path));
    return false;
  }

  bool HoldsUsersFiles(const Folder& output) const {
    return std::ranges::any_of(
        ListNames(output.path).value_or(std::vector<std::string>()),
        [&](const std::string& name) {
          return !name.starts_with('.') && !IsMarker(name, true) &&
                 !IsOutputName(name) && output.real_path + name != own_.report;
        });
  }

  void Gather(Folder& folder) {
    walk_.hidden += folder.hidden;
    if (folder.result_files > 0 && a_result_.empty()) a_result_ = folder.path;
    auto child = folder.folders.begin();
    const auto no_child = folder.folders.end();
    for (FoundFile& file : folder.files) {
      while (child != no_child && child->path < file.path) Gather(*child++);
      walk_.files.push_back(std::move(file));
    }
    while (child != no_child) Gather(*child++);
  }

  const OwnPlaces& own_;
  const NameFilter& filter_;
  Folder top_;
  std::set<std::string> entered_;
  uint64_t files_ = 0;
  uint64_t result_files_ = 0;
  std::string a_result_;
  Walk walk_;
};

FoundFile::Id IdOf(std::string_view real_path) {
  const XXH128_hash_t hash = XXH3_128bits(real_path.data(), real_path.size());
  return {hash.high64, hash.low64};
}

}  // namespace

FoundFile::FoundFile(std::string path, std::string_view real_path,
                     const struct stat& info)
    : path(std::move(path)),
      id(IdOf(real_path)),
      size(info.st_size),
      modified_ns(StampOf(info).modified_ns()),
      all_may_read((info.st_mode & 0444) == 0444) {}

absl::StatusOr<Walk> WalkFolder(const std::string& folder, const OwnPlaces& own,
                                const NameFilter& filter) {
  return Walker(folder, own, filter).Run();
}

absl::Status CheckNoJobIsAtWork(const std::string& folder) {
  if (access(Places(folder).state().c_str(), F_OK) != 0)
    return absl::OkStatus();
  if (JobLock::IsHeld(Places(folder))) {
    return BadInput(folder, "a job is still writing its result there");
  }
  if (access(Places(folder).success_mark().c_str(), F_OK) == 0)
    return absl::OkStatus();
  return BadInput(
      folder, fmt::format("the job that writes there has not finished, so its "
                          "result is not whole; finish it with --resume. If "
                          "the folder holds only other files, remove its {}",
                          kJobFolder));
}

}  // namespace millrace
