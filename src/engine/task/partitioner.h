// Sends each pair to its partition of a map's output: by hash, by the bounds of
// a total order, or as the program says.

#ifndef MILLRACE_ENGINE_TASK_PARTITIONER_H_
#define MILLRACE_ENGINE_TASK_PARTITIONER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "engine/format/block_writer.h"
#include "engine/format/key_prefix.h"
#include "program/program.h"

namespace millrace {

class Partitioner : public PairSink {
 public:
  Partitioner(Program& program, const Sink::Partitions& sink, BlockWriter& out);

  absl::Status Add(std::span<const Pair> pairs) override;

 private:
  absl::Status Assign(std::span<const Pair> pairs, uint32_t* partitions);
  uint32_t ByBounds(std::string_view key) const;

  Program& program_;
  const Sink::Partitions& sink_;
  BlockWriter& out_;
  const PrefixRule prefix_;
  // What all bounds start with, and their next 8 bytes, padded with the largest
  // number to a power of two.
  std::string shared_start_;
  std::vector<uint64_t> bound_prefixes_;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_TASK_PARTITIONER_H_
