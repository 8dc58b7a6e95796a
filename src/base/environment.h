// What the process's environment says.

#ifndef MILLRACE_BASE_ENVIRONMENT_H_
#define MILLRACE_BASE_ENVIRONMENT_H_

#include <cstdlib>
#include <filesystem>
#include <string>

namespace millrace {

// The variable's value, or `fallback` if it is unset or empty.
inline std::string Environment(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

inline std::string TemporaryFolder() { return Environment("TMPDIR", "/tmp"); }

// The folder above that of this program: a build folder, or such as /usr.
inline std::filesystem::path InstallPrefix() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored)
      .parent_path()
      .parent_path();
}

}  // namespace millrace

#endif  // MILLRACE_BASE_ENVIRONMENT_H_
