// The memory that a worker's tasks take turns to use.

#ifndef MILLRACE_BASE_WORKSPACE_H_
#define MILLRACE_BASE_WORKSPACE_H_

#include <cstddef>
#include <span>

#include "base/status.h"

namespace millrace {

// Part of a workspace. It starts on a cache line, and MR_PADDING bytes after it
// are readable.
using Memory = std::span<char>;

// Removes about `bytes` from the front of `memory` and returns them.
Memory Carve(Memory& memory, size_t bytes);

// One mapping bounds the engine's memory by construction. Only the pages that a
// task touches become resident, and later tasks find them ready.
class Workspace {
 public:
  static constexpr size_t kSmallest = 64 << 10;

  explicit Workspace(size_t bytes);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  // All but `spared` bytes, which the process may then use in other ways. It
  // holds whatever the last task left there.
  absl::StatusOr<Memory> Get(size_t spared = 0);
  // The most that Get can spare, if that may be `share` of it.
  size_t MostSpared(double share) const;

 private:
  size_t bytes_;
  Memory mapping_;
};

}  // namespace millrace

#endif  // MILLRACE_BASE_WORKSPACE_H_
