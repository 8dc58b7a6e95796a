// Loads shared objects so that no two share a variable.

#ifndef MILLRACE_PROGRAM_PLUGIN_SHARED_OBJECT_H_
#define MILLRACE_PROGRAM_PLUGIN_SHARED_OBJECT_H_

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace millrace {

// A handle for dlsym, which is never closed. `contents` are those of the file.
// Each call makes a new instance, even of the same file: otherwise a static
// that holds one step's setting would serve the next step too.
absl::StatusOr<void*> LoadSharedObject(const std::filesystem::path& path,
                                       std::string contents);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_PLUGIN_SHARED_OBJECT_H_
