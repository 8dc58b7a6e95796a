#include "base/parallel.h"

#include <atomic>
#include <thread>
#include <vector>

namespace millrace {

absl::Status ForEachAtOnce(size_t count,
                           const std::function<absl::Status(size_t)>& work) {
  constexpr size_t kMostThreads = 8;
  std::vector<absl::Status> results(count);
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    for (size_t i = next++; i < count; i = next++) results[i] = work(i);
  };
  {
    // Starting a thread can take longer than the work. So the next one starts
    // only while two or more items are left that no thread has taken.
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < kMostThreads && next + 1 < count) {
      helpers.emplace_back(take_turns);
    }
    take_turns();
  }
  for (const absl::Status& result : results) MR_RETURN_IF_ERROR(result);
  return absl::OkStatus();
}

}  // namespace millrace
