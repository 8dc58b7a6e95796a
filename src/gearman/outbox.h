// Replies on their way to a connection.

#ifndef MILLRACE_GEARMAN_OUTBOX_H_
#define MILLRACE_GEARMAN_OUTBOX_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::gearman {

// Empties `buffer`, and gives its memory back if that is a lot.
void Recycle(std::string& buffer);

// A queue of bytes, of which the later ones may be waiting for the disk.
class Outbox {
 public:
  // Append to this, and do nothing else to it.
  std::string& tail() { return bytes_; }
  size_t size() const { return bytes_.size() - sent_; }

  // What is appended from now on waits until `batch` is on disk.
  void HoldFor(uint64_t batch);
  // Says that the batches up to this one are on disk.
  void Release(uint64_t batch);
  bool held() const { return !holds_.empty(); }

  std::string_view Sendable() const;
  void MarkSent(size_t count);

 private:
  struct Hold {
    size_t offset;
    uint64_t batch;
  };

  std::string bytes_;
  size_t sent_ = 0;
  std::vector<Hold> holds_;  // In rising order.
};

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_OUTBOX_H_
