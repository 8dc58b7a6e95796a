#include "engine/task/handed_input.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "engine/format/pair_codec.h"
#include "store/attempt_files.h"

namespace millrace {

class HandedInput::Text : public ByteSource {
 public:
  explicit Text(HandedInput& input) : input_(input) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    size_t count = 0;
    std::string_view& unread = input_.unread_;
    while (count < buffer.size() && remaining() > 0U) {
      if (unread.empty()) MR_RETURN_IF_ERROR(input_.ReadBlock());
      const size_t size = unread.copy(&buffer[count], buffer.size() - count);
      unread.remove_prefix(size);
      count += size;
    }
    return count;
  }

  std::optional<uint64_t> remaining() const override {
    return input_.unread_.size() + input_.reader_->remaining();
  }

 private:
  HandedInput& input_;
};

HandedInput::HandedInput(const TaskContext& context, std::string folder,
                         WindowRoom* room, uint64_t sample_bytes,
                         size_t chunk_pairs)
    : context_(context),
      split_(context.task.records().split()),
      folder_(std::move(folder)),
      room_(room),
      share_(sample_bytes == 0
                 ? 1
                 : std::min(1.0, sample_bytes /
                                     (1.0 + EstimateRecordBytes(split_)))),
      pairs_(chunk_pairs) {}

absl::StatusOr<const Chunk*> HandedInput::Next() {
  while (reader_ || next_piece_ < split_.pieces_size()) {
    if (!reader_) MR_RETURN_IF_ERROR(OpenNextPiece());
    MR_ASSIGN_OR_RETURN(const bool found, CutChunk());
    if (!found) {
      reader_.reset();
      continue;
    }
    const bool is_due = credit_ >= 0;
    credit_ += (share_ - (is_due ? 1 : 0)) * chunk_.text.size;
    if (is_due) return &chunk_;
  }
  return nullptr;
}

absl::Status HandedInput::CopyTo(ByteSink& out) {
  while (next_piece_ < split_.pieces_size()) {
    MR_RETURN_IF_ERROR(OpenNextPiece());
    while (reader_->remaining() > 0) {
      MR_RETURN_IF_ERROR(ReadBlock());
      MR_RETURN_IF_ERROR(out.Write(unread_));
    }
  }
  return absl::OkStatus();
}

absl::Status HandedInput::OpenNextPiece() {
  constexpr size_t kSampleChunk = 2 << 10;
  ++next_piece_;
  absl::StatusOr<File> file = OpenAttemptFile(folder_ + "/" + piece().path());
  if (!file.ok()) return Lost(file.status());
  reader_.emplace(*std::move(file), piece());
  unread_ = {};
  chunk_ = {};
  chunk_.file = Bytes(piece().name());
  chunk_.input = piece().input();
  chunk_.piece = next_piece_ - 1;
  chunk_.piece_offset = piece().offset();
  chunk_.piece_length = piece().length();
  if (piece().handed().holds_pairs()) return absl::OkStatus();

  format_ = FormatOfHanded(context_.spec.input_format(), piece().handed());
  cutter_.emplace(format_, room_, share_ < 1 ? kSampleChunk : kReadBytes);
  cutter_->Start(std::make_unique<Text>(*this),
                 {.name = piece().name(),
                  .offset = piece().offset(),
                  .is_whole = piece().length() == piece().stamp().size()});
  return absl::OkStatus();
}

absl::Status HandedInput::Lost(const absl::Status& cause) {
  lost_piece_ = next_piece_ - 1;
  return WithContext(cause, piece().name() + " is lost");
}

absl::Status HandedInput::ReadBlock() {
  const absl::StatusOr<std::string_view> block = reader_->Next();
  if (!block.ok()) return Lost(block.status());
  unread_ = *block;
  return context_.progress.Tick(unread_.size());
}

absl::StatusOr<bool> HandedInput::CutChunk() {
  if (!piece().handed().holds_pairs()) return cutter_->Next(chunk_);
  if (unread_.empty()) MR_RETURN_IF_ERROR(ReadBlock());
  const char* at = unread_.data();
  size_t count = 0;
  for (; count < pairs_.size() && at < unread_.data() + unread_.size();
       ++count) {
    at = DecodePair(at, pairs_[count]);
  }
  chunk_.text = Bytes({unread_.data(), at});
  unread_.remove_prefix(chunk_.text.size);
  chunk_.pairs = pairs_.data();
  chunk_.first_record += chunk_.records;
  chunk_.records = chunk_.pair_count = count;
  return count > 0;
}

}  // namespace millrace
