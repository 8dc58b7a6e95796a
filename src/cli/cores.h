// How many cores this process may use.

#ifndef MILLRACE_CLI_CORES_H_
#define MILLRACE_CLI_CORES_H_

#include <string>

namespace millrace {

// The least that its affinity mask and its cgroups' CPU quotas allow. A test
// gives another `root` for /proc and /sys.
int UsableCores(const std::string& root = "");

}  // namespace millrace

#endif  // MILLRACE_CLI_CORES_H_
