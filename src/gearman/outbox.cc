#include "gearman/outbox.h"

namespace millrace::gearman {

void Recycle(std::string& buffer) {
  constexpr size_t kWorthKeeping = 32 << 10;
  buffer.clear();
  if (buffer.capacity() > kWorthKeeping) buffer.shrink_to_fit();
}

void Outbox::HoldFor(uint64_t batch) {
  if (holds_.empty() || holds_.back().batch < batch) {
    holds_.push_back({bytes_.size(), batch});
  }
}

void Outbox::Release(uint64_t batch) {
  std::erase_if(holds_, [&](const Hold& hold) { return hold.batch <= batch; });
}

std::string_view Outbox::Sendable() const {
  const size_t end = held() ? holds_.front().offset : bytes_.size();
  return {bytes_.data() + sent_, end - sent_};
}

void Outbox::MarkSent(size_t count) {
  sent_ += count;
  // Moving no more than was sent keeps the cost linear.
  if (sent_ < size()) return;
  bytes_.erase(0, sent_);
  if (bytes_.empty()) Recycle(bytes_);
  for (Hold& hold : holds_) hold.offset -= sent_;
  sent_ = 0;
}

}  // namespace millrace::gearman
