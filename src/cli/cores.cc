#include "cli/cores.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <thread>

namespace millrace {
namespace {

// The quota of one cgroup in cores, rounded up, or `otherwise` if it has none.
int64_t QuotaOf(const std::string& cgroup, int64_t otherwise) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(cgroup + "/cpu.max") >> quota >> period)) {
    std::ifstream(cgroup + "/cpu.cfs_quota_us") >> quota;  // Version 1.
    std::ifstream(cgroup + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? (quota + period - 1) / period : otherwise;
}

}  // namespace

int UsableCores(const std::string& root) {
  cpu_set_t mask;
  int64_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0
                      ? CPU_COUNT(&mask)
                      : std::max(1U, std::thread::hardware_concurrency());
  // Lines are ID:CONTROLLERS:PATH, with no controllers in version 2.
  std::ifstream cgroups(root + "/proc/self/cgroup");
  for (std::string id, controllers, path; getline(cgroups, id, ':') &&
                                          getline(cgroups, controllers, ':') &&
                                          getline(cgroups, path);) {
    if (!controllers.empty() && controllers.find("cpu") == std::string::npos) {
      continue;
    }
    const auto mount =
        std::filesystem::path(root + "/sys/fs/cgroup") / controllers;
    for (std::filesystem::path group = path;; group = group.parent_path()) {
      cores = std::min(cores, QuotaOf(mount / group.relative_path(), cores));
      if (!group.has_relative_path()) break;
    }
  }
  return cores;
}

}  // namespace millrace
