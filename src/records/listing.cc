#include "records/listing.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_STATIC_LINKING_ONLY  // For a state on the stack.
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "base/file.h"
#include "base/log.h"
#include "records/format.h"
#include "records/input_file.h"
#include "records/split_reader.h"

namespace millrace {
namespace {

class Hasher {
 public:
  Hasher() { XXH3_64bits_reset(&state_); }
  void Add(const void* bytes, size_t size) {
    XXH3_64bits_update(&state_, bytes, size);
  }
  uint64_t Digest() const { return XXH3_64bits_digest(&state_); }

 private:
  XXH3_state_t state_{};
};

absl::StatusOr<File> OpenStream(const std::string& name) {
  const int fd = name == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                             : open(name.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return InputError("read", name);
  return File(fd, name);
}

// Whether a worker that opened `name` would find something else there.
bool IsOwnToProcess(std::string_view name) {
  return name == "/dev/stdin" || name.starts_with("/dev/fd/") ||
         name.starts_with("/proc/");
}

struct Entry {
  std::string path;  // A directory's ends in a slash, which sorts it rightly.
  struct stat info;
};

// The files and real directories in `dir`, which ends in a slash, in order.
absl::StatusOr<std::vector<Entry>> ReadDirectory(const std::string& dir) {
  DIR* stream = opendir(dir.c_str());
  if (stream == nullptr) return InputError("read", dir);
  const absl::Cleanup close_stream = [stream] { closedir(stream); };
  std::vector<Entry> entries;
  for (;;) {
    errno = 0;
    const dirent* found = readdir(stream);
    if (found == nullptr) break;
    const char* name = found->d_name;
    if (name[0] == '.' || name[0] == '_') continue;
    Entry entry = {dir + name, {}};
    if (fstatat(dirfd(stream), name, &entry.info, AT_SYMLINK_NOFOLLOW) != 0) {
      return InputError("read", entry.path);
    }
    if (S_ISDIR(entry.info.st_mode)) {
      entry.path += '/';
    } else if (S_ISLNK(entry.info.st_mode) &&
               fstatat(dirfd(stream), name, &entry.info, 0) != 0) {
      if (errno == EACCES) return InputError("read", entry.path);
      LogWarning(fmt::format("skipping {}, a link to nothing", entry.path));
      continue;
    } else if (!S_ISREG(entry.info.st_mode)) {
      continue;
    }
    entries.push_back(std::move(entry));
  }
  if (errno != 0) return InputError("read", dir);
  std::ranges::sort(entries, {}, &Entry::path);
  return entries;
}

class Lister {
 public:
  explicit Lister(const std::string& spool_dir) : spool_dir_(spool_dir) {}

  absl::Status Add(const std::string& name) {
    if (name == "-") return AddStream(name);
    struct stat info;
    if (stat(name.c_str(), &info) != 0) return InputError("read", name);
    if (S_ISDIR(info.st_mode)) {
      const size_t before = listing_.files.size();
      MR_RETURN_IF_ERROR(AddDirectory(name.ends_with('/') ? name : name + '/'));
      if (listing_.files.size() == before) {
        LogWarning(fmt::format("{} adds no input files", name));
      }
      return absl::OkStatus();
    }
    if (!S_ISREG(info.st_mode) || IsOwnToProcess(name)) return AddStream(name);
    return AddFile(name, info);
  }

  absl::Status AddNamesIn(const std::string& list_file) {
    MR_ASSIGN_OR_RETURN(const File file, OpenStream(list_file));
    const InputFormat lines;
    const auto reader = ReadStream(lines, file);
    for (;;) {
      MR_ASSIGN_OR_RETURN(const Chunk* chunk, reader->Next());
      if (chunk == nullptr) return absl::OkStatus();
      const absl::string_view text(chunk->text.data, chunk->text.size);
      if (View(chunk->text).find('\0') != std::string_view::npos) {
        return BadInput(list_file, "expected one name a line, but found a NUL");
      }
      for (const auto name : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
        MR_RETURN_IF_ERROR(WithContext(Add(std::string(name)), list_file));
      }
    }
  }

  void EndInput() { ++listing_.inputs; }

  Listing Finish() && {
    Hasher hasher;
    for (const Piece& file : listing_.files) {
      const std::array<uint64_t, 4> facts = {
          file.name().size(), file.input(), file.stamp().size(),
          static_cast<uint64_t>(file.stamp().modified_ns())};
      hasher.Add(facts.data(), sizeof(facts));
      hasher.Add(file.name().data(), file.name().size());
    }
    listing_.fingerprint = fmt::format("{:016x}", hasher.Digest());
    return std::move(listing_);
  }

 private:
  absl::Status AddDirectory(const std::string& dir) {
    MR_ASSIGN_OR_RETURN(std::vector<Entry> entries, ReadDirectory(dir));
    for (Entry& entry : entries) {
      MR_RETURN_IF_ERROR(S_ISDIR(entry.info.st_mode)
                             ? AddDirectory(entry.path)
                             : AddFile(std::move(entry.path), entry.info));
    }
    return absl::OkStatus();
  }

  absl::Status AddFile(std::string name, const struct stat& info) {
    const auto [last_input, is_new] =
        last_input_of_.try_emplace({info.st_dev, info.st_ino}, listing_.inputs);
    if (!is_new && last_input->second == listing_.inputs) {
      return absl::OkStatus();
    }
    last_input->second = listing_.inputs;

    constexpr mode_t kAllMayRead = S_IRUSR | S_IRGRP | S_IROTH;
    if ((info.st_mode & kAllMayRead) != kAllMayRead &&
        faccessat(AT_FDCWD, name.c_str(), R_OK, AT_EACCESS) != 0) {
      return InputError("read", name);
    }
    AddPiece(std::move(name), info.st_size, ModifiedNanoseconds(info))
        .set_repeat(!is_new);
    return absl::OkStatus();
  }

  absl::Status AddStream(const std::string& name) {
    MR_ASSIGN_OR_RETURN(const File stream, OpenStream(name));
    std::error_code reported_by_open;
    std::filesystem::create_directories(spool_dir_, reported_by_open);
    const std::string temporary =
        fmt::format("{}/spool.{}.tmp", spool_dir_, getpid());
    MR_ASSIGN_OR_RETURN(
        File copy, File::Open(temporary, O_WRONLY | O_CREAT | O_TRUNC, 0600));
    const absl::Cleanup remove_temporary = [&] { unlink(temporary.c_str()); };

    Hasher hasher;
    uint64_t size = 0;
    std::string buffer(kReadBytes, '\0');
    for (size_t count = buffer.size(); count == buffer.size(); size += count) {
      MR_ASSIGN_OR_RETURN(count, stream.Read(buffer.data(), buffer.size()));
      hasher.Add(buffer.data(), count);
      MR_RETURN_IF_ERROR(copy.Write({buffer.data(), count}));
    }
    MR_RETURN_IF_ERROR(copy.Close());

    const uint64_t hash = hasher.Digest();
    const std::string path = fmt::format("{}/spool-{:016x}", spool_dir_, hash);
    if (std::rename(temporary.c_str(), path.c_str()) != 0) {
      return ErrnoError("create", path);
    }
    Piece& piece = AddPiece(name, size, static_cast<int64_t>(hash));
    piece.set_path(path);
    piece.set_spooled(true);
    return absl::OkStatus();
  }

  Piece& AddPiece(std::string name, uint64_t size, int64_t modified_ns) {
    Piece& piece = listing_.files.emplace_back();
    piece.set_name(std::move(name));
    piece.set_length(size);
    piece.mutable_stamp()->set_size(size);
    piece.mutable_stamp()->set_modified_ns(modified_ns);
    piece.set_input(listing_.inputs);
    return piece;
  }

  const std::string& spool_dir_;
  Listing listing_;
  absl::flat_hash_map<std::pair<dev_t, ino_t>, uint32_t> last_input_of_;
};

}  // namespace

absl::StatusOr<Listing> ListInputs(const InputList& list,
                                   const std::string& spool_dir) {
  Lister lister(spool_dir);
  for (const std::string& input : list.inputs) {
    MR_RETURN_IF_ERROR(lister.Add(input));
    lister.EndInput();
  }
  for (const std::string& list_file : list.list_files) {
    MR_RETURN_IF_ERROR(lister.AddNamesIn(list_file));
    lister.EndInput();
  }
  return std::move(lister).Finish();
}

}  // namespace millrace
