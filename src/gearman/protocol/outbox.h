// Replies on their way to a connection.

#ifndef MILLRACE_GEARMAN_PROTOCOL_OUTBOX_H_
#define MILLRACE_GEARMAN_PROTOCOL_OUTBOX_H_

#include <cstdint>
#include <deque>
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
  std::string& tail();
  size_t size() const { return end() - sent_; }

  // What is appended from now on waits until `batch` is on disk.
  void HoldFor(uint64_t batch);
  // Says that the batches up to this one are on disk.
  void Release(uint64_t batch);
  bool held() const { return !holds_.empty(); }

  // The first of the bytes that are not held; empty if there are none.
  std::string_view Sendable() const;
  void MarkSent(size_t count);

 private:
  struct Hold {
    size_t offset;
    uint64_t batch;
  };

  size_t end() const { return last_start_ + chunks_.back().size(); }

  // In chunks, so that a long backlog is never copied to make it grow.
  std::deque<std::string> chunks_ = {""};
  // Offsets count all the bytes that were ever appended.
  size_t first_start_ = 0;
  size_t last_start_ = 0;
  size_t sent_ = 0;
  std::vector<Hold> holds_;  // In rising order.
};

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_PROTOCOL_OUTBOX_H_
