// A stable sort of any number of pairs, in bounded memory and descriptors.

#ifndef MILLRACE_ENGINE_SORT_EXTERNAL_SORTER_H_
#define MILLRACE_ENGINE_SORT_EXTERNAL_SORTER_H_

#include <memory>
#include <string>
#include <vector>

#include "engine/sort/run_merger.h"
#include "engine/sort/sort_buffer.h"
#include "program/program.h"

namespace millrace {

// Add everything before the first Next.
class ExternalSorter : public PairSink, public SortedPairs {
 public:
  ExternalSorter(const TaskContext& context, Memory memory,
                 std::string spill_dir);

  absl::Status Add(std::span<const Pair> pairs) override;
  absl::StatusOr<std::span<const Pair>> Next() override;

  uint64_t bytes_spilled() const { return bytes_spilled_; }

 private:
  // Sorted runs in input order, in one file that has no name.
  struct Spill {
    File file;
    uint64_t size = 0;
    std::vector<Run> runs;
  };

  // Appends what `write(BlockWriter&)` writes as a run.
  template <typename Write>
  absl::Status AddRun(Write write);
  absl::Status AddRunFrom(SortedPairs& pairs);
  absl::Status SpillBuffer();
  size_t CountMergeable(std::span<const Run> runs) const;
  absl::Status StartReading();

  const TaskContext& context_;
  const std::string spill_dir_;
  const Memory block_memory_;
  SortBuffer buffer_;
  Spill spill_;
  uint64_t bytes_spilled_ = 0;
  std::unique_ptr<SortedPairs> merger_;
  SortedPairs* sorted_ = nullptr;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_SORT_EXTERNAL_SORTER_H_
