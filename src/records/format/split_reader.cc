#include "records/format/split_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "records/format/format.h"
#include "records/format/record_cutter.h"
#include "text/scan.h"

namespace millrace {
namespace {

uint64_t EndOf(const Piece& piece) { return piece.offset() + piece.length(); }

class FileRange : public ByteSource {
 public:
  FileRange(const StoredFile& file, uint64_t begin, uint64_t end,
            Progress& progress)
      : file_(file), next_(begin), end_(end), progress_(progress) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    const size_t size = std::min<uint64_t>(buffer.size(), end_ - next_);
    MR_RETURN_IF_ERROR(file_.Read(next_, buffer.first(size)).status());
    next_ += size;
    MR_RETURN_IF_ERROR(progress_.Tick(size));
    return size;
  }

  std::optional<uint64_t> remaining() const override { return end_ - next_; }

 private:
  const StoredFile& file_;
  uint64_t next_;
  uint64_t end_;
  Progress& progress_;
};

// Reads parts of the pieces of a split.
class PieceReader {
 public:
  PieceReader(const StepSpec& spec, const Split& split, Progress& progress,
              WindowRoom* room, size_t chunk_bytes)
      : spec_(spec),
        split_(split),
        progress_(progress),
        finder_(spec.working_dir()),
        cutter_(spec.input_format(), room, chunk_bytes) {}

  // Whether Select may start anywhere in the file that is open.
  absl::StatusOr<bool> CanSeek() {
    if (!kind_->CanSeek()) return false;
    MR_ASSIGN_OR_RETURN(const bool can_cut,
                        CanCut(*file_, spec_.input_format()));
    if (can_cut && IsTable(spec_.input_format()) && !layout_) {
      MR_ASSIGN_OR_RETURN(layout_, ReadLayout(*file_, spec_.input_format()));
    }
    return can_cut;
  }
  absl::StatusOr<uint64_t> Align(uint64_t offset, uint64_t give_up) const {
    return kind_->Align(*file_, offset, give_up);
  }
  const Piece& piece() const {
    return split_.pieces(static_cast<int>(chunk_.piece));
  }

  absl::Status Open(int index) {
    const Piece& piece = split_.pieces(index);
    MR_ASSIGN_OR_RETURN(file_, finder_.Open(piece));
    layout_.reset();
    if (piece.has_layout()) layout_ = piece.layout();
    chunk_.input = piece.input();
    chunk_.piece = index;
    chunk_.piece_offset = piece.offset();
    chunk_.piece_length = piece.length();
    return absl::OkStatus();
  }

  // Selects the records of the piece that start at or after `offset` and
  // before `limit`. Returns where they end.
  absl::StatusOr<uint64_t> Select(uint64_t offset, uint64_t limit) {
    MR_ASSIGN_OR_RETURN(const uint64_t begin, Align(offset, limit));
    uint64_t end = begin;
    if (begin < limit) {
      // A line that goes on for longer is refused anyway.
      const uint64_t give_up = limit + RecordLimit(spec_.input_format()) + 2;
      MR_ASSIGN_OR_RETURN(end, Align(limit, give_up));
    }
    Start(begin, end);
    return end;
  }

  absl::Status SelectAll() {
    if (!RecordKind::Of(spec_.input_format(), layout())->CutsAreExact()) {
      return Select(piece().offset(), EndOf(piece())).status();
    }
    Start(piece().offset(), EndOf(piece()));
    return absl::OkStatus();
  }

  void SkipSelection() { cutter_.Stop(); }

  // Null at the end of the selection.
  absl::StatusOr<const Chunk*> Next() {
    if (cutter_.ended()) return nullptr;
    const absl::StatusOr<bool> found = cutter_.Next(chunk_);
    // A check follows the first read, before the user's code sees any of it,
    // and the last. It also explains whatever else went wrong.
    if (std::exchange(is_first_read_, false) || !found.ok() ||
        cutter_.ended()) {
      MR_RETURN_IF_ERROR(file_->CheckUnchanged());
    }
    MR_RETURN_IF_ERROR(found.status());
    return *found ? &chunk_ : nullptr;
  }

 private:
  const TableLayout* layout() const { return layout_ ? &*layout_ : nullptr; }

  void Start(uint64_t begin, uint64_t end) {
    cutter_.Start(std::make_unique<FileRange>(*file_, begin, end, progress_),
                  {.name = piece().name(),
                   .is_file = true,
                   .offset = begin,
                   .is_whole = begin == 0 && end == piece().stamp().size(),
                   .layout = layout()});
    is_first_read_ = true;
  }

  const StepSpec& spec_;
  const Split& split_;
  Progress& progress_;
  InputFinder finder_;
  const std::unique_ptr<RecordKind> kind_ =
      RecordKind::Of(spec_.input_format());
  std::optional<StoredFile> file_;
  std::optional<TableLayout> layout_;
  bool is_first_read_ = false;
  RecordCutter cutter_;
  Chunk chunk_{};
};

class SplitReader : public ChunkSource {
 public:
  SplitReader(const StepSpec& spec, const Split& split, Progress& progress,
              WindowRoom* room)
      : reader_(spec, split, progress, room, kReadBytes),
        pieces_(split.pieces_size()) {}

  absl::StatusOr<const Chunk*> Next() override {
    for (;;) {
      MR_ASSIGN_OR_RETURN(const Chunk* chunk, reader_.Next());
      if (chunk != nullptr || next_piece_ == pieces_) return chunk;
      MR_RETURN_IF_ERROR(reader_.Open(next_piece_++));
      MR_RETURN_IF_ERROR(reader_.SelectAll());
    }
  }

  void SkipPiece() override { reader_.SkipSelection(); }

 private:
  PieceReader reader_;
  const int pieces_;
  int next_piece_ = 0;
};

// Reads a small window every `stride_` bytes of the split. Where it cannot seek
// to a record, it reads the whole piece and passes on the same share of it.
class SplitSampler : public ChunkSource {
 public:
  SplitSampler(const StepSpec& spec, const Split& split, uint64_t sample_bytes,
               Progress& progress, WindowRoom* room)
      : split_(split),
        window_(std::clamp<uint64_t>(sample_bytes / kWindows, kSmallestWindow,
                                     kReadBytes)),
        stride_(std::max(window_,
                         EstimateRecordBytes(split) /
                             std::max<uint64_t>(sample_bytes / window_, 1))),
        reader_(spec, split, progress, room, window_) {}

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

  // Selects the next window, or false after the last. Windows are laid over the
  // pieces as if those were one file: the next starts `gap_` bytes after
  // `position_`, which may be in a later piece, and one that a piece's end cuts
  // short goes on in the next with `taken_` of it done. In a piece that cannot
  // seek, all is selected and Next passes over the gaps.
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
      MR_ASSIGN_OR_RETURN(seeking_, reader_.CanSeek());
      if (!seeking_) {
        gap_ = 0;  // Its size was a guess; take something of it in any case.
        MR_RETURN_IF_ERROR(reader_.SelectAll());
        return true;
      }
      position_ = piece.offset();
      end_ = EndOf(piece);
    }
    MR_ASSIGN_OR_RETURN(const uint64_t begin,
                        reader_.Align(position_ + gap_, end_));
    const uint64_t size = std::min(window_ - taken_, end_ - begin);
    MR_ASSIGN_OR_RETURN(position_, reader_.Select(begin, begin + size));
    position_ = std::min(position_, end_);
    taken_ = (taken_ + size) % window_;
    gap_ = taken_ == 0 && size > 0 ? stride_ - window_ : 0;
    return true;
  }

  const Split& split_;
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

absl::StatusOr<uint64_t> CountLinesBefore(const StepSpec& spec,
                                          const Piece& piece) {
  if (piece.has_handed()) return piece.handed().records_before();
  if (piece.offset() == 0) return 0;
  MR_ASSIGN_OR_RETURN(const StoredFile file,
                      InputFinder(spec.working_dir()).Open(piece));
  Progress unwatched;
  // Where cuts are not exact, the line that holds the byte before the piece
  // goes on into it.
  const bool is_exact =
      RecordKind::Of(spec.input_format(),
                     piece.has_layout() ? &piece.layout() : nullptr)
          ->CutsAreExact();
  uint64_t lines = is_exact ? 0 : 1;
  FileRange source(file, 0, piece.offset() - lines, unwatched);
  std::string buffer(kReadBytes, '\0');
  while (source.remaining() > 0U) {
    MR_ASSIGN_OR_RETURN(const size_t count, source.Read(buffer));
    lines += CountLines({buffer.data(), count}).newlines;
  }
  return lines;
}

}  // namespace

std::unique_ptr<ChunkSource> ReadSplit(const StepSpec& spec, const Split& split,
                                       Progress& progress, WindowRoom* room) {
  return std::make_unique<SplitReader>(spec, split, progress, room);
}

std::unique_ptr<ChunkSource> SampleSplit(const StepSpec& spec,
                                         const Split& split,
                                         uint64_t sample_bytes,
                                         Progress& progress, WindowRoom* room) {
  if (EstimateRecordBytes(split) <= sample_bytes) {
    return ReadSplit(spec, split, progress, room);
  }
  return std::make_unique<SplitSampler>(spec, split, sample_bytes, progress,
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

absl::StatusOr<TableLayout> ReadLayout(const StoredFile& file,
                                       const InputFormat& format) {
  Progress unwatched;
  RecordCutter cutter(format, nullptr);
  cutter.Start(std::make_unique<FileRange>(file, 0, file.size(), unwatched),
               {.name = file.name(), .is_file = true});
  return cutter.ReadLayout();
}

std::string RecordPlaces::Describe(const RecordId& record) const {
  if (std::cmp_greater_equal(record.piece(), split_.pieces_size())) {
    return "an unknown record";
  }
  const Piece& piece = split_.pieces(static_cast<int>(record.piece()));
  if (piece.handed().holds_pairs()) {
    return fmt::format("{}, pair {}", piece.name(),
                       piece.handed().records_before() + record.ordinal() + 1);
  }
  return RecordKind::Of(spec_.input_format())
      ->Describe(piece, record.ordinal(), [&] {
        const auto [known, is_new] = lines_before_.try_emplace(record.piece());
        if (is_new) known->second = CountLinesBefore(spec_, piece);
        return known->second;
      });
}

}  // namespace millrace
