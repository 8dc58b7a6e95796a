#include "worker/scratch.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "store/private_folder.h"

namespace millrace {

namespace fs = std::filesystem;

absl::StatusOr<std::unique_ptr<Scratch>> Scratch::Create(
    const std::string& scratch_dir, const std::string& output_dir,
    const JobAddress& job) {
  std::error_code error;
  if (fs::create_directories(scratch_dir, error); error) {
    errno = error.value();
    return ErrnoError("create the scratch folder", scratch_dir);
  }
  auto scratch = std::make_unique<Scratch>();
  scratch->prefix_ =
      fs::path(scratch_dir) / fmt::format("millrace-{}-", job.job_id());
  MR_ASSIGN_OR_RETURN(scratch->server_,
                      ShuffleServer::Start(output_dir, job, scratch->prefix_));
  const std::string folder = scratch->prefix_ + scratch->server();
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
    return ErrnoError("create a folder in", scratch_dir);
  }
  MR_RETURN_IF_ERROR(OpenPrivateFolder(folder).status());
  scratch->folder_ = folder;
  return scratch;
}

Scratch::~Scratch() {
  server_.reset();
  std::error_code ignored;
  if (!folder_.empty()) fs::remove_all(folder_, ignored);
}

void Scratch::RemoveWholeJob() const {
  std::error_code ignored;
  for (fs::directory_iterator entry(fs::path(prefix_).parent_path(), ignored);
       entry != fs::directory_iterator(); entry.increment(ignored)) {
    const std::string& path = entry->path().native();
    if (path.starts_with(prefix_) && OpenPrivateFolder(path).ok()) {
      fs::remove_all(path, ignored);
    }
  }
}

}  // namespace millrace
