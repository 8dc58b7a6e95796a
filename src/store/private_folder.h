// Folders that other users cannot enter. A job's own is one, as a rule. But
// mounts such as exFAT, CIFS and WSL's /mnt/c only pretend to have permissions,
// or lack sockets or locks. What needs those then goes to a side folder in
// /tmp.

#ifndef MILLRACE_STORE_PRIVATE_FOLDER_H_
#define MILLRACE_STORE_PRIVATE_FOLDER_H_

#include <string>

#include "base/file.h"
#include "store/places.h"

namespace millrace {

// Opens the folder `path`. kPermissionDenied if it is a link, is another
// user's, or lets others write; kNotFound if it is missing.
absl::StatusOr<File> OpenPrivateFolder(const std::string& path);

// It follows from the user and the output folder alone, so that every program
// on this host finds it, whatever its environment.
std::string SideFolder(const Places& places);
absl::Status MakeSideFolder(const Places& places);
void RemoveSideFolder(const Places& places);

// The job's folder, or the side folder if the mount cannot keep that private.
// Refuses a job's folder that could be private and is not.
absl::StatusOr<std::string> SecretFolder(const Places& places);

// The address file, which is in that folder.
std::string AddressPath(const Places& places);

}  // namespace millrace

#endif  // MILLRACE_STORE_PRIVATE_FOLDER_H_
