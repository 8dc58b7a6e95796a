#include "engine/task/map_input.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"

namespace millrace {

namespace {

bool IsNarrowed(const Task& task) {
  return task.narrow() || !task.skip().empty();
}

}  // namespace

MapInput::MapInput(const JobSpec& job, const Task& task,
                   std::unique_ptr<ChunkSource> source)
    : task_(task), places_(job, task.split()), source_(std::move(source)) {
  for (const RecordId& record : task.skip()) {
    to_skip_.emplace(record.piece(), record.ordinal());
  }
}

absl::Status MapInput::NextChunk() {
  current_.reset();
  MR_ASSIGN_OR_RETURN(const Chunk* chunk, source_->Next());
  if (chunk == nullptr) return absl::OkStatus();
  current_ = *chunk;
  records_ += chunk->records;
  bytes_ += chunk->text.size;
  return absl::OkStatus();
}

void MapInput::CutRecord() {
  const std::string_view text = View(uncut_.text);
  size_t size = uncut_.records == 1 ? text.size() : uncut_.record_bytes;
  for (uint32_t line = 0; line < uncut_.lines_per_record; ++line) {
    size = std::min(text.find('\n', size), text.size() - 1) + 1;
  }
  current_ = uncut_;
  current_->text.size = size;
  current_->records = 1;
  uncut_.text = Bytes(text.substr(size));
  uncut_.starts_file = 0;
  ++uncut_.first_record;
  --uncut_.records;
}

absl::StatusOr<const Chunk*> MapInput::Next() {
  if (std::exchange(repeat_, false)) return &*current_;
  faults_ = 0;
  if (!IsNarrowed(task_) || task_.phase() != PHASE_MAP) {
    MR_RETURN_IF_ERROR(NextChunk());
    return current_ ? &*current_ : nullptr;
  }
  while (true) {
    while (uncut_.records == 0) {
      MR_RETURN_IF_ERROR(NextChunk());
      if (!current_) return nullptr;
      uncut_ = *current_;
    }
    CutRecord();
    if (!to_skip_.contains({current_->piece, current_->first_record})) {
      return &*current_;
    }
    --records_;
  }
}

absl::Status MapInput::OnFault(absl::Status fault) {
  // A sample need not be whole, and the map will meet the same fault.
  if (task_.phase() == PHASE_SAMPLE) return absl::OkStatus();
  if (!IsNarrowed(task_) || task_.skip_allowance() == 0) {
    return fault;
  }
  tainted_ = true;
  repeat_ = ++faults_ == 1;
  if (repeat_) return absl::OkStatus();
  SkippedRecord& skipped = skipped_.emplace_back();
  *skipped.mutable_record() = CurrentRecord();
  skipped.set_message(
      MessageOf(WithContext(fault, places_.Describe(skipped.record()))));
  if (skipped_.size() <= task_.skip_allowance()) return absl::OkStatus();
  return absl::InvalidArgumentError(fmt::format(
      "{}; --skip-bad-records has allowed this task {} bad records, and that "
      "is one more",
      skipped.message(), task_.skip_size() + task_.skip_allowance()));
}

RecordId MapInput::CurrentRecord() const {
  RecordId record;
  record.set_piece(current_->piece);
  record.set_ordinal(current_->first_record);
  return record;
}

void MapInput::Locate(Failure& failure) const {
  std::string place(View(current_->file));
  if (current_->records == 1) {
    *failure.mutable_record() = CurrentRecord();
    place = places_.Describe(failure.record());
  } else if (current_->piece_offset == 0) {
    // Elsewhere, counting lines is slow.
    place = fmt::format("{} or a record soon after it",
                        places_.Describe(CurrentRecord()));
  }
  failure.set_message(fmt::format("{}: {}", place, failure.message()));
}

void BlameFault(const Program& program, const MapInput* input,
                Failure& failure) {
  constexpr size_t kLongestKey = 16 << 10;
  if (const auto key = program.CurrentKey()) {
    failure.set_key(std::string(key->substr(0, kLongestKey)));
    failure.set_message(
        fmt::format("key {}: {}", Quoted(*key), failure.message()));
  } else if (input != nullptr && program.MapsInStep()) {
    input->Locate(failure);
  }
}

}  // namespace millrace
