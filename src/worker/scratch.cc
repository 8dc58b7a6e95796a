#include "worker/scratch.h"

#include <fmt/core.h>

#include <cerrno>
#include <filesystem>

#include "rpc/address.h"
#include "store/atomic_file.h"
#include "store/folders.h"
#include "store/private_folder.h"

namespace millrace {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view kFolderStart = "millrace-";
constexpr char kOwnerFile[] = "/owner";

}  // namespace

absl::StatusOr<std::unique_ptr<Scratch>> Scratch::Create(
    const std::string& scratch_dir, const Places& places,
    const JobAddress& job) {
  std::error_code error;
  if (fs::create_directories(scratch_dir, error); error) {
    errno = error.value();
    return ErrnoError("create the scratch folder", scratch_dir);
  }
  auto scratch = std::make_unique<Scratch>();
  scratch->prefix_ =
      fs::path(scratch_dir) / fmt::format("{}{}-", kFolderStart, job.job_id());
  MR_ASSIGN_OR_RETURN(scratch->server_,
                      ShuffleServer::Start(places, job, scratch->prefix_));
  const std::string folder = scratch->prefix_ + scratch->server();
  MR_RETURN_IF_ERROR(MakeFolder(folder));
  MR_RETURN_IF_ERROR(OpenPrivateFolder(folder).status());
  scratch->folder_ = folder;

  const std::string owner = HostName() + ":" + RealPath(places.result());
  MR_RETURN_IF_ERROR(
      WriteFileAtomically(folder + kOwnerFile, owner, Durability::kUnsynced));
  RemoveFrom(scratch_dir, [&](const std::string& name) {
    const std::string path = fs::path(scratch_dir) / name;
    return name.starts_with(kFolderStart) &&
           !path.starts_with(scratch->prefix_) &&
           OpenPrivateFolder(path).ok() &&
           ReadFile(path + kOwnerFile).value_or("") == owner;
  });
  return scratch;
}

Scratch::~Scratch() {
  server_.reset();
  if (!folder_.empty()) RemoveFolder(folder_);
}

void Scratch::RemoveWholeJob() const {
  const fs::path scratch_dir = fs::path(prefix_).parent_path();
  RemoveFrom(scratch_dir, [&](const std::string& name) {
    const std::string path = scratch_dir / name;
    return path.starts_with(prefix_) && OpenPrivateFolder(path).ok();
  });
}

}  // namespace millrace
