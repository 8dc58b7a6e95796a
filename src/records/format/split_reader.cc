#include "records/format/split_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "records/format/format.h"
#include "records/format/input_file.h"
#include "records/format/record_cutter.h"
#include "text/scan.h"

namespace millrace {
namespace {

uint64_t EndOf(const Piece& piece) { return piece.offset() + piece.length(); }

// Reads parts of the pieces of a split.
class PieceReader {
 public:
  PieceReader(const JobSpec& job, const Split& split, Progress& progress,
              WindowRoom* room, size_t chunk_bytes)
      : job_(job),
        split_(split),
        progress_(progress),
        finder_(job.working_dir()),
        cutter_(job.input_format(), room, chunk_bytes) {}

  const InputFile& file() const { return *file_; }
  const Piece& piece() const {
    return split_.pieces(static_cast<int>(chunk_.piece));
  }

  absl::Status Open(int index) {
    const Piece& piece = split_.pieces(index);
    MR_ASSIGN_OR_RETURN(file_,
                        InputFile::Open(finder_, piece, job_.input_format()));
    chunk_.input = piece.input();
    chunk_.piece = index;
    chunk_.piece_offset = piece.offset();
    chunk_.piece_length = piece.length();
    return absl::OkStatus();
  }

  // Selects the records of the piece that start at or after `offset` and
  // before `limit`. Returns where they end.
  absl::StatusOr<uint64_t> Select(uint64_t offset, uint64_t limit) {
    MR_ASSIGN_OR_RETURN(const uint64_t begin, file_->Align(offset, limit));
    uint64_t end = begin;
    if (begin < limit) {
      // A line that goes on for longer is refused anyway.
      const uint64_t give_up = limit + RecordLimit(job_.input_format()) + 2;
      MR_ASSIGN_OR_RETURN(end, file_->Align(limit, give_up));
    }
    cutter_.Start(file_->Read(begin, end, progress_),
                  {.name = piece().name(),
                   .is_file = true,
                   .offset = begin,
                   .is_whole = begin == 0 && end == piece().stamp().size()});
    return end;
  }
  absl::Status SelectAll() {
    return Select(piece().offset(), EndOf(piece())).status();
  }

  // Null at the end of the selection.
  absl::StatusOr<const Chunk*> Next() {
    if (cutter_.ended()) return nullptr;
    const absl::StatusOr<bool> found = cutter_.Next(chunk_);
    // A check follows the first read, before the user's code sees any of it,
    // and the last. It also explains whatever else went wrong.
    if (!found.ok() || chunk_.first_record == 0 || cutter_.ended()) {
      MR_RETURN_IF_ERROR(file_->CheckUnchanged());
    }
    MR_RETURN_IF_ERROR(found.status());
    return *found ? &chunk_ : nullptr;
  }

 private:
  const JobSpec& job_;
  const Split& split_;
  Progress& progress_;
  InputFinder finder_;
  std::optional<InputFile> file_;
  RecordCutter cutter_;
  Chunk chunk_{};
};

class SplitReader : public ChunkSource {
 public:
  SplitReader(const JobSpec& job, const Split& split, Progress& progress,
              WindowRoom* room)
      : reader_(job, split, progress, room, kReadBytes),
        pieces_(split.pieces_size()) {}

  absl::StatusOr<const Chunk*> Next() override {
    for (;;) {
      MR_ASSIGN_OR_RETURN(const Chunk* chunk, reader_.Next());
      if (chunk != nullptr || next_piece_ == pieces_) return chunk;
      MR_RETURN_IF_ERROR(reader_.Open(next_piece_++));
      MR_RETURN_IF_ERROR(reader_.SelectAll());
    }
  }

 private:
  PieceReader reader_;
  const int pieces_;
  int next_piece_ = 0;
};

// Reads a small window every `stride_` bytes of the split. Where it cannot seek
// to a record, it reads the whole piece and passes on the same share of it.
class SplitSampler : public ChunkSource {
 public:
  SplitSampler(const JobSpec& job, const Split& split, uint64_t sample_bytes,
               Progress& progress, WindowRoom* room)
      : split_(split),
        multi_line_(LinesPerRecord(job.input_format()) > 1),
        window_(std::clamp<uint64_t>(sample_bytes / kWindows, kSmallestWindow,
                                     kReadBytes)),
        stride_(std::max(window_,
                         EstimateRecordBytes(split) /
                             std::max<uint64_t>(sample_bytes / window_, 1))),
        reader_(job, split, progress, room, window_) {}

  absl::StatusOr<const Chunk*> Next() override {
    for (;;) {
      MR_ASSIGN_OR_RETURN(const Chunk* chunk, reader_.Next());
      if (chunk == nullptr) {
        MR_ASSIGN_OR_RETURN(const bool more, SelectMore());
        if (!more) return nullptr;
      } else if (seeking_ || IsDue(chunk->text.size)) {
        return chunk;
      }
    }
  }

 private:
  static constexpr uint64_t kWindows = 512;
  static constexpr uint64_t kSmallestWindow = 1024;

  // Passes over `bytes`, and says whether a window starts in them.
  bool IsDue(uint64_t bytes) {
    const bool due = gap_ < bytes;
    gap_ = due ? stride_ - 1 - (bytes - gap_ - 1) % stride_ : gap_ - bytes;
    return due;
  }

  absl::StatusOr<bool> SelectMore() {
    while (position_ + gap_ >= end_) {
      gap_ -= end_ - position_;
      position_ = end_ = 0;
      if (next_piece_ == split_.pieces_size()) return false;
      const Piece& piece = split_.pieces(next_piece_++);
      if (const uint64_t size = EstimateRecordBytes(piece); gap_ >= size) {
        gap_ -= size;
        continue;
      }
      MR_RETURN_IF_ERROR(reader_.Open(next_piece_ - 1));
      MR_ASSIGN_OR_RETURN(seeking_, reader_.file().CanCut());
      seeking_ = seeking_ && !multi_line_;
      if (!seeking_) {
        gap_ = 0;  // Its size was a guess; take something of it in any case.
        MR_RETURN_IF_ERROR(reader_.SelectAll());
        return true;
      }
      position_ = piece.offset();
      end_ = EndOf(piece);
    }
    MR_ASSIGN_OR_RETURN(const uint64_t begin,
                        reader_.file().Align(position_ + gap_, end_));
    const uint64_t size = std::min(window_ - taken_, end_ - begin);
    MR_ASSIGN_OR_RETURN(position_, reader_.Select(begin, begin + size));
    position_ = std::min(position_, end_);
    taken_ = (taken_ + size) % window_;
    gap_ = taken_ == 0 && size > 0 ? stride_ - window_ : 0;
    return true;
  }

  const Split& split_;
  const bool multi_line_;
  const uint64_t window_;
  const uint64_t stride_;
  PieceReader reader_;
  int next_piece_ = 0;
  bool seeking_ = false;
  uint64_t position_ = 0;  // While seeking: in the file, up to `end_`.
  uint64_t end_ = 0;
  uint64_t taken_ = 0;  // Of a window that goes on in the next piece.
  uint64_t gap_ = 0;    // The bytes before the next window.
};

class StreamSource : public ByteSource {
 public:
  explicit StreamSource(const File& stream) : stream_(stream) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    if (ended_) return 0;  // A terminal would wait for more.
    MR_ASSIGN_OR_RETURN(const size_t count,
                        stream_.Read(buffer.data(), buffer.size()));
    ended_ = count < buffer.size();
    return count;
  }

 private:
  const File& stream_;
  bool ended_ = false;
};

class SourceReader : public ChunkSource {
 public:
  SourceReader(const InputFormat& format, std::string_view name,
               std::unique_ptr<ByteSource> source, WindowRoom* room)
      : cutter_(format, room) {
    cutter_.Start(std::move(source), {.name = name});
  }

  absl::StatusOr<const Chunk*> Next() override {
    MR_ASSIGN_OR_RETURN(const bool found, cutter_.Next(chunk_));
    return found ? &chunk_ : nullptr;
  }

 private:
  RecordCutter cutter_;
  Chunk chunk_{};
};

absl::StatusOr<uint64_t> CountLinesBefore(const JobSpec& job,
                                          const Piece& piece) {
  if (piece.offset() == 0) return 0;
  InputFinder finder(job.working_dir());
  MR_ASSIGN_OR_RETURN(const InputFile file,
                      InputFile::Open(finder, piece, job.input_format()));
  Progress unwatched;
  const auto source = file.Read(0, piece.offset() - 1, unwatched);
  std::string buffer(kReadBytes, '\0');
  uint64_t lines = 1;  // The one that holds the byte before the piece.
  while (source->remaining() > 0U) {
    MR_ASSIGN_OR_RETURN(const size_t count, source->Read(buffer));
    lines += CountLines({buffer.data(), count}).newlines;
  }
  return lines;
}

}  // namespace

std::unique_ptr<ChunkSource> ReadSplit(const JobSpec& job, const Split& split,
                                       Progress& progress, WindowRoom* room) {
  return std::make_unique<SplitReader>(job, split, progress, room);
}

std::unique_ptr<ChunkSource> SampleSplit(const JobSpec& job, const Split& split,
                                         uint64_t sample_bytes,
                                         Progress& progress, WindowRoom* room) {
  if (EstimateRecordBytes(split) <= sample_bytes) {
    return ReadSplit(job, split, progress, room);
  }
  return std::make_unique<SplitSampler>(job, split, sample_bytes, progress,
                                        room);
}

std::unique_ptr<ChunkSource> ReadStream(const InputFormat& format,
                                        const File& stream, WindowRoom* room) {
  return std::make_unique<SourceReader>(
      format, stream.name(), std::make_unique<StreamSource>(stream), room);
}

std::unique_ptr<ChunkSource> ReadBytes(const InputFormat& format,
                                       std::string_view name,
                                       std::string_view bytes,
                                       WindowRoom* room) {
  return std::make_unique<SourceReader>(format, name, SourceOf(bytes), room);
}

std::string RecordPlaces::Describe(const RecordId& record) const {
  if (std::cmp_greater_equal(record.piece(), split_.pieces_size())) {
    return "an unknown record";
  }
  const Piece& piece = split_.pieces(static_cast<int>(record.piece()));
  const InputFormat& format = job_.input_format();
  if (format.records() == InputFormat::WHOLE_FILE) return piece.name();
  if (format.records() == InputFormat::FIXED) {
    return fmt::format(
        "{} at offset {}", piece.name(),
        piece.offset() + record.ordinal() * format.record_bytes());
  }
  const uint64_t line = record.ordinal() * LinesPerRecord(format) + 1;
  const auto [known, is_new] = lines_before_.try_emplace(record.piece());
  absl::StatusOr<uint64_t>& before = known->second;
  if (is_new) before = CountLinesBefore(job_, piece);
  if (before.ok()) return fmt::format("{}:{}", piece.name(), *before + line);
  return fmt::format("{}, line {} after offset {}", piece.name(), line,
                     piece.offset());
}

}  // namespace millrace
