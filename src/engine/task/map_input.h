// A map's input, and which record of it is to blame for a fault.

#ifndef MILLRACE_ENGINE_TASK_MAP_INPUT_H_
#define MILLRACE_ENGINE_TASK_MAP_INPUT_H_

#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "program/program.h"
#include "records/format/record_kind.h"
#include "records/format/split_reader.h"

namespace millrace {

// Passes on the chunks of `source`. For a narrowed task it cuts them into
// single records, leaves out those to skip, and lets Map go on from as many
// faults as the task allows.
class MapInput : public ChunkSource {
 public:
  MapInput(const StepSpec& spec, const Task::Records& task,
           ChunkSource& source);

  absl::StatusOr<const Chunk*> Next() override;
  absl::Status OnFault(absl::Status fault) override;

  // Blames `failure` on the chunk last given out.
  void Locate(Failure& failure) const;

  // The records that Map went on from. It may have emitted, counted or
  // remembered part of each, so with any the attempt's output is of no use.
  const std::vector<BadRecord>& passed() const { return passed_; }

  uint64_t records() const { return records_; }
  uint64_t bytes() const { return bytes_; }

 private:
  absl::Status NextChunk();
  void CutRecord();
  RecordId CurrentRecord() const;

  const Task::Records& task_;
  const RecordPlaces places_;
  const std::unique_ptr<RecordKind> kind_;
  ChunkSource& source_;
  std::set<std::pair<uint32_t, uint64_t>> to_skip_;
  std::vector<BadRecord> passed_;
  uint64_t records_ = 0;
  uint64_t bytes_ = 0;

  std::optional<Chunk> current_;
  Chunk uncut_ = {};  // The rest of the chunk that `current_` was cut from.
};

// Adds to a fault of `program` the key, or the place in `input`, that it was
// at. `input` is null in a reduce.
void BlameFault(const Program& program, const MapInput* input,
                Failure& failure);

}  // namespace millrace

#endif  // MILLRACE_ENGINE_TASK_MAP_INPUT_H_
