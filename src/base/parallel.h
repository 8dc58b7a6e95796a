// Runs many small pieces of file system work side by side.

#ifndef MILLRACE_BASE_PARALLEL_H_
#define MILLRACE_BASE_PARALLEL_H_

#include <cstddef>
#include <functional>

#include "base/status.h"

namespace millrace {

// Calls `work` for 0 to `count` - 1 on several threads, so that their waits for
// the disk overlap. Returns the error of the least number that had one.
absl::Status ForEachAtOnce(size_t count,
                           const std::function<absl::Status(size_t)>& work);

}  // namespace millrace

#endif  // MILLRACE_BASE_PARALLEL_H_
