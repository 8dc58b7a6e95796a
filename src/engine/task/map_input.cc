#include "engine/task/map_input.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "records/format/line_ends.h"

namespace millrace {

MapInput::MapInput(const StepSpec& spec, const Task& task, ChunkSource& source,
                   bool keeps_chunks)
    : task_(task.records()),
      is_sample_(task.sink().has_sample()),
      feeds_command_(spec.program().has_commands()),
      keeps_chunks_(keeps_chunks),
      places_(spec, task_.split()),
      kind_(RecordKind::Of(spec.input_format())),
      source_(source) {
  for (const RecordId& record : task_.skip()) {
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

bool MapInput::MustBeCut(const Chunk& chunk) const {
  if (chunk.records == 0) return false;
  if (!chunk.flaws.empty()) return true;
  if (!keeps_chunks_) return task_.narrow();
  return to_skip_.lower_bound({chunk.piece, chunk.first_record}) !=
         to_skip_.lower_bound(
             {chunk.piece, chunk.first_record + chunk.records});
}

void MapInput::CutRecord(Chunk& rest) {
  current_ = rest;
  current_->records = 1;
  if (rest.pairs != nullptr) {
    current_->pair_count = 1;
    ++rest.pairs;
  } else {
    const std::string_view text = View(rest.text);
    if (rest.record_views == nullptr) {
      current_->text.size = kind_->FirstSize(text);
    } else if (rest.records > 1) {
      current_->text.size = (++rest.record_views)->data - text.data();
      current_->record_count = 1;
      rest.fields += rest.field_count;
      --rest.record_count;
    }
    rest.text = Bytes(text.substr(current_->text.size));
  }
  rest.starts_file = 0;
  ++rest.first_record;
  --rest.records;
}

// Records are blamed in order.
void MapInput::Blame(size_t record) {
  for (; blamed_ <= record && unblamed_.records > 0; ++blamed_)
    CutRecord(unblamed_);
}

void MapInput::TakeGoodRecords() {
  Chunk run = *current_;
  while (
      uncut_.records > 0 &&
      !to_skip_.contains({uncut_.piece, uncut_.first_record}) &&
      (uncut_.flaws.empty() || uncut_.flaws.front().record != next_in_chunk_)) {
    CutRecord(uncut_);
    ++next_in_chunk_;
    ++run.records;
    run.text.size = View(current_->text).end() - run.text.data;
    if (run.pairs != nullptr) ++run.pair_count;
    if (run.record_views != nullptr) ++run.record_count;
  }
  current_ = unblamed_ = run;
  blamed_ = 0;
}

absl::StatusOr<const Chunk*> MapInput::Next() {
  while (true) {
    if (uncut_.records == 0) {
      MR_RETURN_IF_ERROR(NextChunk());
      if (!current_) return nullptr;
      if (!MustBeCut(*current_)) {
        unblamed_ = *current_;
        blamed_ = 0;
        return &*current_;
      }
      unblamed_ = {};
      uncut_ = *current_;
      next_in_chunk_ = 0;
    }
    CutRecord(uncut_);
    const Flaw* flaw = nullptr;
    if (const size_t index = next_in_chunk_++;
        !uncut_.flaws.empty() && uncut_.flaws.front().record == index) {
      flaw = &uncut_.flaws.front();
      uncut_.flaws = uncut_.flaws.subspan(1);
    }
    if (to_skip_.contains({current_->piece, current_->first_record})) {
      --records_;
    } else if (flaw == nullptr) {
      if (keeps_chunks_) TakeGoodRecords();
      return &*current_;
    } else {
      MR_RETURN_IF_ERROR(OnFlaw(*flaw));
    }
  }
}

absl::Status MapInput::OnFlaw(const Flaw& flaw) {
  if (is_sample_)
    return absl::OkStatus();  // It may have started within quotes.
  if (feeds_command_) return BadInput(CurrentPlace(), flaw.message);
  absl::Status status = OnFault(absl::AbortedError(flaw.message));
  met_flaw_ = !status.ok();
  return status;
}

absl::Status MapInput::OnFault(absl::Status fault) {
  if (passed_.size() == task_.faults_to_pass()) return fault;
  BadRecord& bad = passed_.emplace_back();
  *bad.mutable_record() = CurrentRecord();
  bad.set_message(MessageOf(WithContext(fault, CurrentPlace())));
  return absl::OkStatus();
}

RecordId MapInput::CurrentRecord() const {
  RecordId record;
  record.set_piece(current_->piece);
  record.set_ordinal(current_->first_record);
  return record;
}

std::string MapInput::CurrentPlace() const {
  RecordId place = CurrentRecord();
  if (const Chunk& chunk = *current_; chunk.record_views != nullptr) {
    const bool has_lone_cr =
        chunk.layout != nullptr && chunk.layout->lines_end_in_cr();
    place.set_ordinal(
        chunk.lines_before +
        CountLineEnds({chunk.counted_to, chunk.record_views->data},
                      has_lone_cr));
  }
  return places_.Describe(place);
}

void MapInput::Locate(Failure& failure) const {
  std::string place(View(current_->file));
  if (current_->records == 1) {
    place = CurrentPlace();
  } else if (current_->piece_offset == 0) {
    // Elsewhere, counting lines is slow.
    place = fmt::format("{} or a record soon after it", CurrentPlace());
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
    if (program.traits().maps_whole_chunks()) return;  // It has shown the key.
    failure.set_message(
        fmt::format("key {}: {}", Quoted(*key), failure.message()));
  } else if (input != nullptr && (program.MapsInStep() || input->met_flaw())) {
    input->Locate(failure);
  }
}

}  // namespace millrace
