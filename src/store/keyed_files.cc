#include "store/keyed_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <map>

#include "absl/strings/str_split.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/status.h"
#include "spdlog/fmt/fmt.h"
#include "store/atomic_file.h"
#include "store/folders.h"
#include "store/places.h"

namespace millrace {
namespace {

constexpr std::string_view kListStart = "millrace keys 1\n";

using Sizes = std::array<uint64_t, 2>;

bool IsFolderName(std::string_view name) {
  return !name.empty() && !name.starts_with('.') &&
         name.find('/') == std::string_view::npos;
}

absl::Status MakeResultFolder(const std::string& path) {
  return mkdir(path.c_str(), 0777) == 0 ? absl::OkStatus()
                                        : ErrnoError("create", path);
}

// Gathers segments, so that a key's file is opened once for many of them.
class Spreader {
 public:
  Spreader(const std::string& dir, const std::string& file_name)
      : dir_(dir), file_name_(file_name) {}

  absl::Status Add(const std::string& path) {
    const auto damaged = [&] {
      return absl::DataLossError(path + " is not output by key");
    };
    MR_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
    MR_ASSIGN_OR_RETURN(uint64_t left, file.Size());
    const auto append = [&](uint64_t size, std::string& out) {
      if (size > left) return damaged();
      left -= size;
      out.resize(out.size() + size);
      return file.Read(out.data() + out.size() - size, size).status();
    };
    std::string text;
    MR_RETURN_IF_ERROR(append(kKeyedFileStart.size(), text));
    if (text != kKeyedFileStart) return damaged();
    while (left > 0) {
      Sizes sizes;
      text.clear();
      MR_RETURN_IF_ERROR(append(sizeof sizes, text));
      text.copy(reinterpret_cast<char*>(sizes.data()), sizeof sizes);
      text.clear();
      MR_RETURN_IF_ERROR(append(sizes[0], text));
      if (text.empty()) {
        header_.clear();
      } else if (!IsFolderName(text)) {
        return damaged();
      }
      MR_RETURN_IF_ERROR(
          append(sizes[1], text.empty() ? header_ : keys_[text].waiting));
      if (keys_.size() > kMostKeys) return TooManyKeys();
      waiting_ += sizes[1];
      if (waiting_ > kMostWaiting) MR_RETURN_IF_ERROR(Flush());
    }
    return absl::OkStatus();
  }

  absl::Status Finish() {
    MR_RETURN_IF_ERROR(Flush());
    std::string list(kListStart);
    std::vector<std::string> paths = {dir_ + "/" + kKeyList};
    for (const auto& [name, key] : keys_) {
      list += name + '\n';
      paths.push_back(fmt::format("{}/{}/{}", dir_, name, file_name_));
      paths.push_back(fmt::format("{}/{}/", dir_, name));
    }
    paths.push_back(dir_ + "/");
    MR_RETURN_IF_ERROR(
        WriteFileAtomically(paths[0], list, Durability::kUnsynced));
    return SyncFiles(paths);
  }

 private:
  static constexpr uint64_t kMostWaiting = 48 << 20;

  struct Key {
    std::string waiting;
    bool has_file = false;
  };

  absl::Status Flush() {
    std::vector<std::pair<const std::string, Key>*> due;
    for (auto& entry : keys_) {
      if (!entry.second.waiting.empty()) due.push_back(&entry);
    }
    waiting_ = 0;
    return ForEachAtOnce(due.size(), [&](size_t i) {
      return Write(dir_ + "/" + due[i]->first, due[i]->second);
    });
  }

  absl::Status Write(const std::string& folder, Key& key) const {
    const bool is_new = !std::exchange(key.has_file, true);
    if (is_new) MR_RETURN_IF_ERROR(MakeResultFolder(folder));
    MR_ASSIGN_OR_RETURN(File file, File::Open(folder + "/" + file_name_,
                                              O_WRONLY | O_CREAT | O_APPEND));
    if (is_new) MR_RETURN_IF_ERROR(file.Write(header_));
    MR_RETURN_IF_ERROR(file.Write(std::exchange(key.waiting, std::string())));
    key.waiting.shrink_to_fit();
    return file.Close();
  }

  const std::string& dir_;
  const std::string& file_name_;
  std::string header_;
  std::map<std::string, Key> keys_;
  uint64_t waiting_ = 0;
};

}  // namespace

absl::Status TooManyKeys() {
  return absl::InvalidArgumentError(
      fmt::format("--output-by-key would make over {} folders", kMostKeys));
}

std::string SegmentHead(std::string_view folder, uint64_t size) {
  const Sizes sizes = {folder.size(), size};
  return std::string(reinterpret_cast<const char*>(sizes.data()), sizeof sizes)
      .append(folder);
}

absl::Status SpreadByKey(const std::vector<std::string>& paths,
                         const std::string& dir, const std::string& file_name) {
  MR_RETURN_IF_ERROR(MakeFolder(dir));
  Spreader spreader(dir, file_name);
  for (const std::string& path : paths) MR_RETURN_IF_ERROR(spreader.Add(path));
  return spreader.Finish();
}

absl::StatusOr<std::vector<std::string>> KeyFolders(const std::string& dir) {
  const std::string path = dir + "/" + kKeyList;
  const absl::StatusOr<std::string> list = ReadFile(path);
  if (absl::IsNotFound(list.status())) return std::vector<std::string>();
  MR_RETURN_IF_ERROR(list.status());
  if (!list->starts_with(kListStart)) {
    return absl::FailedPreconditionError(
        path + " is damaged, or from a newer Millrace");
  }
  std::vector<std::string> names =
      absl::StrSplit(list->substr(kListStart.size()), '\n');
  std::erase_if(names, std::not_fn(IsFolderName));
  return names;
}

}  // namespace millrace
