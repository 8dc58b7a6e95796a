#include "engine/sort/external_sorter.h"

#include <algorithm>
#include <utility>

#include "store/attempt_files.h"

namespace millrace {
namespace {

constexpr size_t kLargestRunBlock = 64 << 10;
// A merge holds this many blocks, outside the workspace.
constexpr size_t kWidestMerge = 128;

}  // namespace

ExternalSorter::ExternalSorter(const TaskContext& context, Memory memory,
                               std::string spill_dir)
    : context_(context),
      spill_dir_(std::move(spill_dir)),
      block_memory_(
          Carve(memory, std::min(memory.size() / 8, kLargestRunBlock))),
      buffer_(memory) {}

template <typename Write>
absl::Status ExternalSorter::AddRun(Write write) {
  if (!spill_.file.is_open()) {
    MR_ASSIGN_OR_RETURN(spill_.file, CreateSpillFile(spill_dir_));
  }
  BlockWriter blocks(spill_.file, spill_.size, 1, block_memory_,
                     context_.spec.compress_scratch());
  MR_RETURN_IF_ERROR(write(blocks));
  MR_RETURN_IF_ERROR(blocks.Flush());
  bytes_spilled_ += blocks.offset() - spill_.size;
  spill_.size = blocks.offset();
  spill_.runs.push_back({blocks.extents()[0], blocks.largest_block()});
  return absl::OkStatus();
}

absl::Status ExternalSorter::AddRunFrom(SortedPairs& pairs) {
  return AddRun([&](BlockWriter& blocks) -> absl::Status {
    while (true) {
      MR_ASSIGN_OR_RETURN(const std::span<const Pair> batch, pairs.Next());
      if (batch.empty()) return absl::OkStatus();
      MR_RETURN_IF_ERROR(blocks.Add(batch, nullptr));
      MR_RETURN_IF_ERROR(context_.progress.Tick());
    }
  });
}

absl::Status ExternalSorter::SpillBuffer() {
  if (buffer_.empty()) return absl::OkStatus();
  buffer_.Sort();
  MR_RETURN_IF_ERROR(AddRunFrom(buffer_));
  buffer_.Clear();
  return absl::OkStatus();
}

absl::Status ExternalSorter::Add(std::span<const Pair> pairs) {
  while (true) {
    pairs = pairs.subspan(buffer_.Add(pairs));
    if (pairs.empty()) return absl::OkStatus();
    if (!buffer_.empty()) {
      MR_RETURN_IF_ERROR(SpillBuffer());
      continue;
    }
    // A pair that is larger than the buffer makes a run of its own.
    MR_RETURN_IF_ERROR(AddRun([&](BlockWriter& blocks) {
      return blocks.Add(pairs.first(1), nullptr);
    }));
    pairs = pairs.subspan(1);
  }
}

// How many runs from the front one merge can take. Those with huge pairs count
// for more, but any two are merged.
size_t ExternalSorter::CountMergeable(std::span<const Run> runs) const {
  size_t count = 0;
  for (size_t held = 0; count < runs.size(); ++count) {
    held += std::max(runs[count].largest_block, block_memory_.size());
    if (count >= 2 && held > kWidestMerge * block_memory_.size()) break;
  }
  return count;
}

absl::Status ExternalSorter::StartReading() {
  if (spill_.runs.empty()) {
    buffer_.Sort();
    sorted_ = &buffer_;
    return absl::OkStatus();
  }
  MR_RETURN_IF_ERROR(SpillBuffer());
  while (CountMergeable(spill_.runs) < spill_.runs.size()) {
    const Spill earlier = std::exchange(spill_, {});
    for (std::span<const Run> runs = earlier.runs; !runs.empty();) {
      const size_t count = CountMergeable(runs);
      MR_RETURN_IF_ERROR(
          AddRunFrom(*MergeRuns(earlier.file, runs.first(count))));
      runs = runs.subspan(count);
    }
  }
  merger_ = MergeRuns(spill_.file, spill_.runs);
  sorted_ = merger_.get();
  return absl::OkStatus();
}

absl::StatusOr<std::span<const Pair>> ExternalSorter::Next() {
  if (sorted_ == nullptr) MR_RETURN_IF_ERROR(StartReading());
  return sorted_->Next();
}

}  // namespace millrace
