#include "engine/sort/run_merger.h"

#include <algorithm>
#include <array>
#include <string>

#include "engine/format/pair_batch.h"
#include "engine/format/pair_codec.h"

namespace millrace {
namespace {

class RunCursor {
 public:
  explicit RunCursor(const Run& run) : run_(&run) {}

  // Moves to the next pair of the block; false if there is none.
  bool Advance() {
    if (next_ >= end_) return false;
    next_ = DecodePair(next_, pair_);
    prefix_ = OrderedPrefix(pair_.key, pair_.key_size);
    return true;
  }

  // Moves to the first pair of the next block; false if there is none.
  absl::StatusOr<bool> ReadBlock(const File& file) {
    if (place_.sequence == run_->blocks.size()) return false;
    const Extent extent = run_->blocks[place_.sequence];
    stored_.resize(extent.size);
    MR_ASSIGN_OR_RETURN(
        const size_t size,
        file.ReadAt(extent.offset, stored_.data(), extent.size));
    const absl::StatusOr<std::string_view> pairs =
        OpenBlock({stored_.data(), size}, place_, expanded_);
    if (!pairs.ok()) return WithContext(pairs.status(), file.name());
    ++place_.sequence;
    next_ = pairs->data();
    end_ = next_ + pairs->size();
    return Advance();
  }

  const Pair& pair() const { return pair_; }

  bool ComesAfter(const RunCursor& other) const {
    if (prefix_ != other.prefix_) return prefix_ > other.prefix_;
    const int order = KeyOf(pair_).compare(KeyOf(other.pair_));
    return order != 0 ? order > 0 : run_ > other.run_;
  }

 private:
  uint64_t prefix_ = 0;
  Pair pair_;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  const Run* run_;
  BlockPlace place_;
  std::string stored_;
  std::string expanded_;
};

class RunMerger : public SortedPairs {
 public:
  RunMerger(const File& file, std::span<const Run> runs)
      : file_(file), cursors_(runs.begin(), runs.end()) {
    for (RunCursor& cursor : cursors_) drained_.push_back(&cursor);
  }

  absl::StatusOr<std::span<const Pair>> Next() override {
    for (RunCursor* cursor : std::exchange(drained_, {})) {
      MR_ASSIGN_OR_RETURN(const bool more, cursor->ReadBlock(file_));
      if (!more) continue;
      heap_.push_back(cursor);
      std::ranges::push_heap(heap_, &RunCursor::ComesAfter, Dereference);
    }
    size_t count = 0;
    // A batch points into blocks, so it ends where one must be replaced.
    while (count < batch_.size() && !heap_.empty() && drained_.empty()) {
      batch_[count++] = heap_.front()->pair();
      if (heap_.front()->Advance()) {
        SiftDown();
      } else {
        std::ranges::pop_heap(heap_, &RunCursor::ComesAfter, Dereference);
        drained_.push_back(heap_.back());
        heap_.pop_back();
      }
    }
    return std::span<const Pair>(batch_.data(), count);
  }

 private:
  static const RunCursor& Dereference(const RunCursor* cursor) {
    return *cursor;
  }

  void SiftDown() {
    RunCursor* const moved = heap_.front();
    size_t at = 0;
    for (size_t child = 1; child < heap_.size(); child = 2 * at + 1) {
      child += child + 1 < heap_.size() &&
               heap_[child]->ComesAfter(*heap_[child + 1]);
      if (!moved->ComesAfter(*heap_[child])) break;
      heap_[at] = heap_[child];
      at = child;
    }
    heap_[at] = moved;
  }

  const File& file_;
  std::vector<RunCursor> cursors_;
  std::vector<RunCursor*> heap_;  // The first is on top.
  std::vector<RunCursor*> drained_;
  std::array<Pair, kBatchPairs> batch_;
};

}  // namespace

std::unique_ptr<SortedPairs> MergeRuns(const File& file,
                                       std::span<const Run> runs) {
  return std::make_unique<RunMerger>(file, runs);
}

}  // namespace millrace
