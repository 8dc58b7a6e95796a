#include "engine/task/map_input.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"

namespace millrace {

MapInput::MapInput(const StepSpec& spec, const Task::Records& task,
                   ChunkSource& source)
    : task_(task),
      places_(spec, task.split()),
      kind_(RecordKind::Of(spec.input_format())),
      source_(source) {
  for (const RecordId& record : task.skip()) {
    to_skip_.emplace(record.piece(), record.ordinal());
  }
}

absl::Status MapInput::NextChunk() {
  current_.reset();
  MR_ASSIGN_OR_RETURN(const Chunk* chunk, source_.Next());
  if (chunk == nullptr) return absl::OkStatus();
  current_ = *chunk;
  records_ += chunk->records;
  bytes_ += chunk->text.size;
  return absl::OkStatus();
}

void MapInput::CutRecord() {
  current_ = uncut_;
  current_->records = 1;
  if (uncut_.pairs != nullptr) {
    current_->pair_count = 1;
    ++uncut_.pairs;
  } else {
    const std::string_view text = View(uncut_.text);
    current_->text.size = kind_->FirstSize(text);
    uncut_.text = Bytes(text.substr(current_->text.size));
  }
  uncut_.starts_file = 0;
  ++uncut_.first_record;
  --uncut_.records;
}

absl::StatusOr<const Chunk*> MapInput::Next() {
  if (!task_.narrow()) {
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
  if (passed_.size() == task_.faults_to_pass()) return fault;
  BadRecord& bad = passed_.emplace_back();
  *bad.mutable_record() = CurrentRecord();
  bad.set_message(
      MessageOf(WithContext(fault, places_.Describe(bad.record()))));
  return absl::OkStatus();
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
    place = places_.Describe(CurrentRecord());
  } else if (current_->piece_offset == 0) {
    // Elsewhere, counting lines is slow.
    place = fmt::format("{} or a record soon after it",
                        places_.Describe(CurrentRecord()));
  }
  failure.set_message(fmt::format("{}: {}", place, failure.message()));
  if (current_->records > 1) return;
  BadRecord& bad = *failure.add_records();
  *bad.mutable_record() = CurrentRecord();
  bad.set_message(failure.message());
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
