#include "records/listing/listing.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "base/checksum.h"
#include "base/file.h"
#include "base/log.h"
#include "records/codec/packing.h"
#include "records/format/format.h"
#include "records/format/input_file.h"
#include "records/format/split_reader.h"
#include "records/listing/walk.h"
#include "store/job_folder.h"
#include "text/file_names.h"

namespace millrace {
namespace {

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

class Lister {
 public:
  Lister(const InputList& list, const std::string& spool_dir)
      : own_{RealPath(list.output_dir), RealPath(list.report)},
        spool_dir_(spool_dir) {}

  absl::Status Add(const std::string& name) {
    if (name == "-") return AddStream(name);
    struct stat info;
    if (stat(name.c_str(), &info) != 0) return InputError("read", name);
    if (S_ISDIR(info.st_mode)) return AddFolder(name);
    if (!S_ISREG(info.st_mode) || IsOwnToProcess(name)) return AddStream(name);
    const std::filesystem::path path = RealPath(name);
    // As from the shell's out/mr-out-*.
    if (const std::string folder = path.parent_path();
        IsOutputName(path.filename().native()) && folder != own_.output_dir) {
      MR_RETURN_IF_ERROR(CheckNoJobIsAtWork(folder));
    }
    return AddFile({name, path.native(), info});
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

  Listing Finish() && { return std::move(listing_); }

 private:
  absl::Status AddFile(FoundFile file) {
    const auto [last_input, is_new] =
        last_input_of_.try_emplace(file.id, listing_.inputs);
    if (!is_new && last_input->second == listing_.inputs) {
      return absl::OkStatus();
    }
    last_input->second = listing_.inputs;

    if (!file.all_may_read &&
        faccessat(AT_FDCWD, file.path.c_str(), R_OK, AT_EACCESS) != 0) {
      return InputError("read", file.path);
    }
    if (file.size == 0 && CodecOf(file.path) != CODEC_NONE) {
      LogWarning(fmt::format(
          "{} has no bytes at all, so whatever was to write it may have failed",
          file.path));
    }
    AddPiece(std::move(file.path), file.size, file.modified_ns)
        .set_repeat(!is_new);
    return absl::OkStatus();
  }

  absl::Status AddFolder(const std::string& name) {
    MR_ASSIGN_OR_RETURN(Walk walk, WalkFolder(name, own_));
    std::vector<FoundFile>& files = walk.files;
    listing_.hidden += walk.hidden;
    listing_.walks_output_dir |= walk.has_output_dir;
    if (files.empty()) LogWarning(fmt::format("{} has no input files", name));
    if (listing_.files.empty()) {
      listing_.files.reserve(files.size());
      last_input_of_.reserve(files.size());
    }
    for (FoundFile& file : files) MR_RETURN_IF_ERROR(AddFile(std::move(file)));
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

    RunningChecksum checksum;
    uint64_t size = 0;
    std::string buffer(kReadBytes, '\0');
    for (size_t count = buffer.size(); count == buffer.size(); size += count) {
      MR_ASSIGN_OR_RETURN(count, stream.Read(buffer.data(), buffer.size()));
      checksum.Add({buffer.data(), count});
      MR_RETURN_IF_ERROR(copy.Write({buffer.data(), count}));
    }
    MR_RETURN_IF_ERROR(copy.Close());

    const uint64_t hash = checksum.value();
    const std::string path = fmt::format("{}/spool-{:016x}", spool_dir_, hash);
    if (std::rename(temporary.c_str(), path.c_str()) != 0) {
      return ErrnoError("create", path);
    }
    Piece& piece = AddPiece(name, size, static_cast<int64_t>(hash));
    piece.set_path(path);
    piece.set_spooled(true);
    piece.set_is_table(
        IsTableName(RealPath(fmt::format("/proc/self/fd/{}", stream.fd()))));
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

  const OwnPlaces own_;
  const std::string& spool_dir_;
  Listing listing_;
  absl::flat_hash_map<FoundFile::Id, uint32_t> last_input_of_;
};

}  // namespace

absl::StatusOr<Listing> ListInputs(const InputList& list,
                                   const std::string& spool_dir) {
  Lister lister(list, spool_dir);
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
