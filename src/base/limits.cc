#include "base/limits.h"

#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

namespace millrace {
namespace {

// The folders of this process's cgroups for `controller`, and of all that they
// are nested in.
std::vector<std::string> CgroupsOf(const std::string& controller,
                                   const std::string& root) {
  std::vector<std::string> folders;
  // Lines are ID:CONTROLLERS:PATH, with no controllers in version 2.
  std::ifstream cgroups(root + "/proc/self/cgroup");
  for (std::string id, controllers, path; getline(cgroups, id, ':') &&
                                          getline(cgroups, controllers, ':') &&
                                          getline(cgroups, path);) {
    if (!controllers.empty() &&
        controllers.find(controller) == std::string::npos) {
      continue;
    }
    const auto mount =
        std::filesystem::path(root + "/sys/fs/cgroup") / controllers;
    for (std::filesystem::path group = path;; group = group.parent_path()) {
      folders.push_back(mount / group.relative_path());
      if (!group.has_relative_path()) break;
    }
  }
  return folders;
}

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

uint64_t SoftLimit(int resource) {
  rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

}  // namespace

int UsableCores(const std::string& root) {
  cpu_set_t mask;
  int64_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0
                      ? CPU_COUNT(&mask)
                      : std::max(1U, std::thread::hardware_concurrency());
  for (const std::string& cgroup : CgroupsOf("cpu", root)) {
    cores = std::min(cores, QuotaOf(cgroup, cores));
  }
  return cores;
}

uint64_t UsableMemory(const std::string& root) {
  uint64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const std::string& cgroup : CgroupsOf("memory", root)) {
    for (const char* name :
         {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
      if (uint64_t limit = 0; std::ifstream(cgroup + name) >> limit) {
        memory = std::min(memory, limit);
      }
    }
  }
  return memory;
}

uint64_t UsableAddressSpace() {
  return std::min(SoftLimit(RLIMIT_AS), SoftLimit(RLIMIT_DATA));
}

// By default each thread takes 8 MB for its stack and 64 MB for its heap.
void SpareAddressSpace() {
  constexpr size_t kStackBytes = 512 << 10;
  if (UsableAddressSpace() == RLIM_INFINITY) return;
  mallopt(M_ARENA_MAX, 1);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

void RaiseFileLimit(uint64_t wanted) {
  rlimit files = {};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = std::clamp(wanted, files.rlim_cur, files.rlim_max);
  setrlimit(RLIMIT_NOFILE, &files);
}

void KeepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

}  // namespace millrace
