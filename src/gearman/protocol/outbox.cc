#include "gearman/protocol/outbox.h"

namespace millrace::gearman {

void Recycle(std::string& buffer) {
  constexpr size_t kWorthKeeping = 32 << 10;
  buffer.clear();
  if (buffer.capacity() > kWorthKeeping) buffer.shrink_to_fit();
}

std::string& Outbox::tail() {
  constexpr size_t kChunkBytes = 1 << 20;
  if (chunks_.back().size() < kChunkBytes) return chunks_.back();
  last_start_ = end();
  return chunks_.emplace_back();
}

void Outbox::HoldFor(uint64_t batch) {
  if (holds_.empty() || holds_.back().batch < batch) {
    holds_.push_back({end(), batch});
  }
}

void Outbox::Release(uint64_t batch) {
  std::erase_if(holds_, [&](const Hold& hold) { return hold.batch <= batch; });
}

std::string_view Outbox::Sendable() const {
  const size_t limit = held() ? holds_.front().offset : end();
  return std::string_view(chunks_.front())
      .substr(sent_ - first_start_, limit - sent_);
}

void Outbox::MarkSent(size_t count) {
  sent_ += count;
  if (sent_ < first_start_ + chunks_.front().size()) return;
  first_start_ = sent_;
  if (chunks_.size() > 1) return chunks_.pop_front();
  Recycle(chunks_.front());
  last_start_ = sent_;
}

}  // namespace millrace::gearman
