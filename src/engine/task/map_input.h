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
// faults as the task allows. A record with a flaw is such a fault, and Map
// never sees it.
class MapInput : public ChunkSource {
 public:
  // With `keeps_chunks`, it cuts only those that have a record to leave out,
  // and the program must call Blame.
  MapInput(const StepSpec& spec, const Task& task, ChunkSource& source,
           bool keeps_chunks = false);

  absl::StatusOr<const Chunk*> Next() override;
  absl::Status OnFault(absl::Status fault) override;
  void Blame(size_t record) override;

  // Blames `failure` on the chunk last given out.
  void Locate(Failure& failure) const;

  // Whether the last error was a record's flaw.
  bool met_flaw() const { return met_flaw_; }

  // The records that Map went on from. It may have emitted, counted or
  // remembered part of each, so with any the attempt's output is of no use.
  const std::vector<BadRecord>& passed() const { return passed_; }

  uint64_t records() const { return records_; }
  uint64_t bytes() const { return bytes_; }

 private:
  absl::Status NextChunk();
  bool MustBeCut(const Chunk& chunk) const;
  // Moves the first record of `rest` to `current_`.
  void CutRecord(Chunk& rest);
  // Extends `current_` up to the next record to leave out.
  void TakeGoodRecords();
  absl::Status OnFlaw(const Flaw& flaw);
  RecordId CurrentRecord() const;
  std::string CurrentPlace() const;

  const Task::Records& task_;
  const bool is_sample_;
  const bool feeds_command_;
  const bool keeps_chunks_;
  const RecordPlaces places_;
  const std::unique_ptr<RecordKind> kind_;
  ChunkSource& source_;
  std::set<std::pair<uint32_t, uint64_t>> to_skip_;
  std::vector<BadRecord> passed_;
  uint64_t records_ = 0;
  uint64_t bytes_ = 0;

  bool met_flaw_ = false;
  size_t next_in_chunk_ = 0;  // The index that the first of `uncut_` had.
  std::optional<Chunk> current_;
  Chunk uncut_ = {};     // The rest of the chunk that `current_` was cut from.
  Chunk unblamed_ = {};  // What Blame has left of a chunk that went out whole.
  size_t blamed_ = 0;    // The records before that.
};

// Adds to a fault of `program` the key, or the place in `input`, that it was
// at. `input` is null in a reduce.
void BlameFault(const Program& program, const MapInput* input,
                Failure& failure);

}  // namespace millrace

#endif  // MILLRACE_ENGINE_TASK_MAP_INPUT_H_
