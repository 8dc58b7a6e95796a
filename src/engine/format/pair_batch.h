// Gathers single pairs into batches for a sink.

#ifndef MILLRACE_ENGINE_FORMAT_PAIR_BATCH_H_
#define MILLRACE_ENGINE_FORMAT_PAIR_BATCH_H_

#include <array>
#include <utility>

#include "base/streams.h"

namespace millrace {

// Small enough to stay in the fastest cache, large enough to hide a call.
inline constexpr size_t kBatchPairs = 256;

// Holds back errors until Flush, so that the loop that fills it has no checks.
class PairBatch {
 public:
  explicit PairBatch(PairSink& sink) : sink_(sink) {}

  // The pair to fill in. Its bytes must stay valid until Flush.
  Pair& Append() {
    if (size_ == pairs_.size()) Send();
    return pairs_[size_++];
  }

  // The same, with its key set.
  Pair& Append(std::string_view key) {
    Pair& pair = Append();
    pair.key = key.data();
    pair.key_size = key.size();
    return pair;
  }

  // For Flush to return.
  void Fail(const absl::Status& error) { status_.Update(error); }

  absl::Status Flush() {
    if (size_ > 0) Send();
    return status_;
  }

 private:
  void Send() {
    const size_t size = std::exchange(size_, 0);
    if (status_.ok()) status_ = sink_.Add({pairs_.data(), size});
  }

  PairSink& sink_;
  absl::Status status_;
  size_t size_ = 0;
  std::array<Pair, kBatchPairs> pairs_;
};

// Calls `visit(part)`, which returns a status, on `pairs` a batch at a time.
template <typename Visit>
absl::Status ForEachBatch(std::span<const Pair> pairs, Visit visit) {
  while (!pairs.empty()) {
    const size_t size = std::min(pairs.size(), kBatchPairs);
    MR_RETURN_IF_ERROR(visit(pairs.first(size)));
    pairs = pairs.subspan(size);
  }
  return absl::OkStatus();
}

}  // namespace millrace

#endif  // MILLRACE_ENGINE_FORMAT_PAIR_BATCH_H_
