#include "store/named_input.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "base/checksum.h"
#include "base/status.h"
#include "store/folders.h"
#include "store/places.h"
#include "store/stored_file.h"

namespace millrace {
namespace {

// Whether a worker that opened `name` would find something else there.
bool IsOwnToProcess(std::string_view name) {
  return name == "/dev/stdin" || name.starts_with("/dev/fd/") ||
         name.starts_with("/proc/");
}

}  // namespace

absl::StatusOr<NamedInput> LookUpInput(const std::string& name) {
  if (name == "-") return NamedInput();
  struct stat info;
  if (stat(name.c_str(), &info) != 0) return InputError("read", name);
  if (!S_ISREG(info.st_mode) || IsOwnToProcess(name)) {
    return NamedInput{.is_folder = S_ISDIR(info.st_mode)};
  }
  return NamedInput{.file = FoundFile(name, RealPath(name), info)};
}

absl::Status CheckReadable(const FoundFile& file) {
  return file.all_may_read ||
                 faccessat(AT_FDCWD, file.path.c_str(), R_OK, AT_EACCESS) == 0
             ? absl::OkStatus()
             : InputError("read", file.path);
}

absl::StatusOr<File> OpenStream(const std::string& name) {
  const int fd = name == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                             : open(name.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return InputError("read", name);
  return File(fd, name);
}

absl::StatusOr<Piece> Spool(const File& stream, const std::string& dir) {
  std::error_code reported_by_open;
  std::filesystem::create_directories(dir, reported_by_open);
  const std::string temporary = fmt::format("{}/spool.{}.tmp", dir, getpid());
  MR_ASSIGN_OR_RETURN(
      File copy, File::Open(temporary, O_WRONLY | O_CREAT | O_TRUNC, 0600));
  const absl::Cleanup remove_temporary = [&] { unlink(temporary.c_str()); };

  RunningChecksum checksum;
  uint64_t size = 0;
  std::string buffer(256 << 10, '\0');
  for (size_t count = buffer.size(); count == buffer.size(); size += count) {
    MR_ASSIGN_OR_RETURN(count, stream.Read(buffer.data(), buffer.size()));
    checksum.Add({buffer.data(), count});
    MR_RETURN_IF_ERROR(copy.Write({buffer.data(), count}));
  }
  MR_RETURN_IF_ERROR(copy.Close());

  const uint64_t hash = checksum.value();
  const std::string path = fmt::format("{}/spool-{:016x}", dir, hash);
  if (std::rename(temporary.c_str(), path.c_str()) != 0) {
    return ErrnoError("create", path);
  }
  Piece piece;
  piece.set_name(stream.name());
  piece.set_path(path);
  piece.set_length(size);
  piece.mutable_stamp()->set_size(size);
  piece.mutable_stamp()->set_modified_ns(static_cast<int64_t>(hash));
  piece.set_spooled(true);
  return piece;
}

}  // namespace millrace
