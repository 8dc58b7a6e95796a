#include "store/private_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/checksum.h"
#include "store/folders.h"
#include "store/places.h"

namespace millrace {
namespace {

bool IsOursAlone(const struct stat& info) {
  return info.st_uid == geteuid() && (info.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

// Whether a file that is made for its owner alone turns out to be otherwise.
bool FakesPermissions(const std::string& dir) {
  std::string path = dir + "/.millrace-probe-XXXXXX";
  struct stat info;
  {
    const File probe(mkostemp(path.data(), O_CLOEXEC), path);
    if (!probe.is_open()) return false;
  }
  const bool fakes = stat(path.c_str(), &info) == 0 && !IsOursAlone(info);
  unlink(path.c_str());
  return fakes;
}

}  // namespace

absl::StatusOr<File> OpenPrivateFolder(const std::string& path) {
  MR_ASSIGN_OR_RETURN(File folder, File::Open(path, O_PATH | O_NOFOLLOW));
  struct stat info;
  if (fstat(folder.fd(), &info) != 0) return ErrnoError("examine", path);
  const auto refuse = [&](std::string_view reason) {
    return absl::PermissionDeniedError(
        fmt::format("refusing to use {}: {}", path, reason));
  };
  if (S_ISLNK(info.st_mode)) return refuse("it is a link");
  if (!S_ISDIR(info.st_mode)) return refuse("it is not a folder");
  if (info.st_uid != geteuid()) return refuse("it belongs to another user");
  if (info.st_mode & (S_IWGRP | S_IWOTH)) {
    return refuse("other users can write to it");
  }
  return folder;
}

std::string SideFolder(const Places& places) {
  std::error_code ignored;
  const std::string path = std::filesystem::weakly_canonical(
      std::filesystem::absolute(places.state(), ignored), ignored);
  return fmt::format("/tmp/millrace-{}-{:016x}", geteuid(), Checksum(path));
}

absl::Status MakeSideFolder(const Places& places) {
  const std::string folder = SideFolder(places);
  MR_RETURN_IF_ERROR(MakeFolder(folder));
  return OpenPrivateFolder(folder).status();
}

void RemoveSideFolder(const Places& places) {
  const std::string folder = SideFolder(places);
  if (OpenPrivateFolder(folder).ok()) RemoveFolder(folder);
}

absl::StatusOr<std::string> SecretFolder(const Places& places) {
  std::string own = places.state();
  struct stat info;
  if (lstat(own.c_str(), &info) != 0) return ErrnoError("open", own);
  if (S_ISDIR(info.st_mode) && !IsOursAlone(info) &&
      FakesPermissions(places.result())) {
    return SideFolder(places);
  }
  MR_RETURN_IF_ERROR(OpenPrivateFolder(own).status());
  return own;
}

std::string AddressPath(const Places& places) {
  return SecretFolder(places).value_or(places.state()) + "/" + kAddress;
}

}  // namespace millrace
