#include "store/one_output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <functional>

#include "base/status.h"
#include "store/attempt_files.h"
#include "store/folders.h"
#include "store/places.h"

namespace millrace {
namespace {

absl::Status ReadEach(
    const std::vector<std::string>& paths,
    const std::function<absl::Status(std::string_view)>& take) {
  std::string buffer(256 << 10, '\0');
  for (const std::string& path : paths) {
    MR_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
    for (size_t count = buffer.size(); count == buffer.size();) {
      MR_ASSIGN_OR_RETURN(count, file.Read(buffer.data(), buffer.size()));
      MR_RETURN_IF_ERROR(take({buffer.data(), count}));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status JoinFiles(const std::vector<std::string>& paths,
                       const std::string& path, const std::string& like) {
  MR_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
  // Some mounts have no permissions to set.
  if (struct stat old; stat(like.c_str(), &old) == 0)
    fchmod(file.file().fd(), old.st_mode & 0777);
  ResultFile out(std::move(file));
  MR_RETURN_IF_ERROR(ReadEach(
      paths, [&](std::string_view bytes) { return out.Write(bytes); }));
  return out.Publish(Durability::kSynced).status();
}

absl::StatusOr<PrintedOutput> PrintedOutput::Create(const std::string& parent,
                                                    File out) {
  if (!out.is_open()) {
    out = File(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1),
               "standard output");
    if (!out.is_open()) return ErrnoError("write to", out.name());
    dup2(STDERR_FILENO, STDOUT_FILENO);
  }
  std::error_code reported_below;
  std::filesystem::create_directories(parent, reported_below);
  std::string folder = std::filesystem::absolute(parent, reported_below) /
                       "millrace-output-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    return ErrnoError("create a folder in", parent);
  return PrintedOutput(std::move(folder), std::move(out));
}

absl::Status PrintedOutput::Print() const {
  MR_ASSIGN_OR_RETURN(std::vector<std::string> paths, ListNames(folder_));
  std::erase_if(paths, std::not_fn(IsOutputName));
  for (std::string& name : paths) name.insert(0, folder_ + "/");
  std::signal(SIGPIPE, SIG_IGN);
  bool has_left = false;
  const absl::Status status = ReadEach(paths, [&](std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count = write(out_.fd(), bytes.data(), bytes.size());
      has_left = count < 0 && errno == EPIPE;
      if (count >= 0) {
        bytes.remove_prefix(count);
      } else if (pollfd room = {out_.fd(), POLLOUT};
                 errno == EAGAIN) {  // Its owner made it non-blocking.
        poll(&room, 1, -1);
      } else if (errno != EINTR) {
        return ErrnoError("write to", out_.name());
      }
    }
    return absl::OkStatus();
  });
  return has_left ? absl::OkStatus() : status;
}

}  // namespace millrace
