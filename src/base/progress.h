// What the thread that runs a task shares with the thread that watches it.

#ifndef MILLRACE_BASE_PROGRESS_H_
#define MILLRACE_BASE_PROGRESS_H_

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "base/status.h"

namespace millrace {

// Thread-safe.
class Progress {
 public:
  // Records a sign of life, and `bytes` more of the task's input as done.
  // Returns kCancelled once the task should stop.
  absl::Status Tick(uint64_t bytes = 0) {
    ticks_.fetch_add(1, std::memory_order_relaxed);
    bytes_done_.fetch_add(bytes, std::memory_order_relaxed);
    return cancelled() ? absl::CancelledError("cancelled") : absl::OkStatus();
  }
  // Also counts it as a sign of life when `pulse`, which lives for ever, is
  // set.
  void Watch(uint32_t* pulse) { pulse_ = pulse; }
  uint64_t ticks() {
    if (uint32_t* pulse = pulse_) ticks_ += std::atomic_ref(*pulse).exchange(0);
    return ticks_;
  }
  uint64_t bytes_done() const { return bytes_done_; }

  void Cancel() { cancelled_ = true; }
  bool cancelled() const { return cancelled_; }

  void set_status(std::string_view status) {
    constexpr size_t kLongestStatus = 200;
    const std::lock_guard lock(mutex_);
    status_ = status.substr(0, kLongestStatus);
  }
  std::string status() const {
    const std::lock_guard lock(mutex_);
    return status_;
  }

 private:
  std::atomic<uint64_t> ticks_ = 0;
  std::atomic<uint64_t> bytes_done_ = 0;
  std::atomic<uint32_t*> pulse_ = nullptr;
  std::atomic<bool> cancelled_ = false;
  mutable std::mutex mutex_;
  std::string status_;
};

}  // namespace millrace

#endif  // MILLRACE_BASE_PROGRESS_H_
