// What the machine, its cgroups and ulimit let this process use.

#ifndef MILLRACE_BASE_LIMITS_H_
#define MILLRACE_BASE_LIMITS_H_

#include <cstdint>
#include <string>

namespace millrace {

// A test gives these two another `root` for /proc and /sys.

// The least that the affinity mask and the cgroups' CPU quotas allow.
int UsableCores(const std::string& root = "");
// The least of the machine's memory and the cgroups' limits. All the processes
// of a job share it.
uint64_t UsableMemory(const std::string& root = "");

// What each process may map, under `ulimit -v` and `ulimit -d`.
uint64_t UsableAddressSpace();
// Under such a limit, stops threads from reserving what they will never use.
// Call it before any thread starts.
void SpareAddressSpace();

// Raises the soft limit on open files to `wanted`, or as far as it can go.
void RaiseFileLimit(uint64_t wanted = UINT64_MAX);

// For a process that allocates and frees large buffers all the time. By default
// the allocator would give their pages back to the kernel each time.
void KeepFreedMemory();

}  // namespace millrace

#endif  // MILLRACE_BASE_LIMITS_H_
