#include "records/format/record_kind.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/status.h"
#include "records/format/csv_records.h"
#include "records/format/delimited_records.h"
#include "records/format/format.h"
#include "records/format/line_ends.h"
#include "text/scan.h"

namespace millrace {
namespace {

using Starts = absl::StatusOr<std::vector<uint64_t>>;
using LineCounter = std::function<absl::StatusOr<uint64_t>()>;

absl::Status CutShort(std::string_view file, uint64_t offset, uint32_t wanted,
                      std::string_view unit) {
  return BadInput(
      file, fmt::format("the last record, at offset {}, has fewer than {} {}",
                        offset, wanted, unit));
}

class Lines final : public RecordKind {
 public:
  explicit Lines(const InputFormat& format)
      : lines_(std::max(LinesPerRecord(format), 1U)),
        limit_(RecordLimit(format)) {}

  absl::StatusOr<Cut> WholeRecords(const Text& text) override {
    if (text.bytes.size() > limit_) MR_RETURN_IF_ERROR(CheckSizes(text));
    std::string_view lines = text.bytes.substr(0, WholeLinesSize(text.bytes));
    const LineCensus census = CountLines(lines);
    for (size_t odd = census.newlines % lines_; odd > 0; --odd) {
      lines.remove_suffix(1);
      lines = lines.substr(0, WholeLinesSize(lines));
    }
    // Editors leave blank lines after the last record.
    if (text.is_last && text.bytes.find_first_not_of("\r\n", lines.size()) !=
                            std::string_view::npos) {
      return CutShort(text.file, text.offset + lines.size(), lines_, "lines");
    }
    return Cut{lines.size(), census.newlines / lines_,
               census.has_carriage_return, census.may_have_mark};
  }

  size_t FirstSize(std::string_view text) const override {
    size_t size = 0;
    for (uint32_t i = 0; i < lines_ && size < text.size(); ++i) {
      size = std::min(text.find('\n', size), text.size() - 1) + 1;
    }
    return size;
  }

  // Only counting from the top can tell where a record of several lines starts.
  Starts FindCuts(const StoredFile& file, uint64_t step,
                  Progress& progress) const override {
    if (CanSeek()) return Every(step, file.size());
    std::vector<uint64_t> starts = {0};
    std::string buffer(kReadBytes, '\0');
    uint64_t lines = 0;
    for (uint64_t offset = 0; offset < file.size(); offset += buffer.size()) {
      MR_ASSIGN_OR_RETURN(const std::string_view text,
                          file.Read(offset, buffer));
      MR_RETURN_IF_ERROR(progress.Tick(text.size()));
      if (offset + text.size() < starts.back() + step) {
        lines += CountLines(text).newlines;
        continue;
      }
      for (size_t at = 0; (at = text.find('\n', at) + 1) != 0;) {
        const uint64_t start = offset + at;
        if (++lines % lines_ == 0 && start >= starts.back() + step &&
            start < file.size()) {
          starts.push_back(start);
        }
      }
    }
    return starts;
  }

  bool CanSeek() const override { return lines_ == 1; }

  std::string Describe(const Piece& piece, uint64_t ordinal,
                       const LineCounter& lines_before) const override {
    return RecordKind::Describe(piece, ordinal * lines_, lines_before);
  }

 private:
  absl::Status CheckSizes(const Text& text) const {
    for (std::string_view rest = text.bytes; rest.size() > limit_;) {
      const size_t at = text.bytes.size() - rest.size();
      std::string_view record = rest.substr(0, FirstSize(rest));
      rest.remove_prefix(record.size());
      if (record.ends_with('\n')) record.remove_suffix(1);
      if (record.ends_with('\r')) record.remove_suffix(1);
      if (record.size() > limit_) return TooLarge(text, at, limit_);
    }
    return absl::OkStatus();
  }

  const uint32_t lines_;
  const uint64_t limit_;
};

class FixedRecords final : public RecordKind {
 public:
  explicit FixedRecords(const InputFormat& format)
      : size_(format.record_bytes()) {}

  absl::StatusOr<Cut> WholeRecords(const Text& text) override {
    if (text.is_last) {
      MR_RETURN_IF_ERROR(CheckSize(text.file, text.offset + text.bytes.size()));
    }
    const uint64_t records = text.bytes.size() / size_;
    return Cut{records * size_, records};
  }

  size_t FirstSize(std::string_view text) const override {
    return std::min<size_t>(size_, text.size());
  }

  absl::Status CheckSize(std::string_view file, uint64_t size) const override {
    return size % size_ == 0
               ? absl::OkStatus()
               : CutShort(file, size - size % size_, size_, "bytes");
  }

  Starts FindCuts(const StoredFile& file, uint64_t step,
                  Progress& /*progress*/) const override {
    return Every(RoundUp(step), file.size());
  }

  bool CanSeek() const override { return true; }

  std::string Describe(const Piece& piece, uint64_t ordinal,
                       const LineCounter& /*lines_before*/) const override {
    return fmt::format("{} at offset {}", piece.name(),
                       piece.offset() + ordinal * size_);
  }

 private:
  absl::StatusOr<uint64_t> NextStart(const StoredFile& /*file*/,
                                     uint64_t offset,
                                     uint64_t /*give_up*/) const override {
    return RoundUp(offset);
  }

  uint64_t RoundUp(uint64_t bytes) const {
    return (bytes + size_ - 1) / size_ * size_;
  }

  const uint32_t size_;
};

class WholeFiles final : public RecordKind {
 public:
  explicit WholeFiles(const InputFormat& format)
      : limit_(RecordLimit(format)) {}

  absl::StatusOr<Cut> WholeRecords(const Text& text) override {
    const size_t size = text.bytes.size();
    MR_RETURN_IF_ERROR(CheckSize(text.file, size + text.least_to_follow));
    return text.is_last
               ? Cut{.bytes = size, .records = 1, .may_have_mark = true}
               : Cut{};
  }

  absl::Status CheckSize(std::string_view file, uint64_t size) const override {
    if (size <= limit_) return absl::OkStatus();
    return TooLarge(file, "the record at offset 0, which is the whole file,",
                    limit_);
  }

  Starts FindCuts(const StoredFile& /*file*/, uint64_t /*step*/,
                  Progress& /*progress*/) const override {
    return std::vector<uint64_t>{0};
  }

  bool CanSeek() const override { return false; }

  std::string Describe(const Piece& piece, uint64_t /*ordinal*/,
                       const LineCounter& /*lines_before*/) const override {
    return piece.name();
  }

 private:
  absl::StatusOr<uint64_t> NextStart(const StoredFile& /*file*/,
                                     uint64_t /*offset*/,
                                     uint64_t give_up) const override {
    return give_up;
  }

  const uint64_t limit_;
};

}  // namespace

std::unique_ptr<RecordKind> RecordKind::Of(const InputFormat& format,
                                           const TableLayout* layout) {
  if (layout != nullptr && layout->records() != InputFormat::JSONL)
    return MakeCsvRecords(format, *layout);
  switch (format.records()) {
    case InputFormat::FIXED:
      return std::make_unique<FixedRecords>(format);
    case InputFormat::WHOLE_FILE:
      return std::make_unique<WholeFiles>(format);
    case InputFormat::PARAGRAPHS:
    case InputFormat::DELIMITED:
      return MakeDelimitedRecords(format);
    default:
      return std::make_unique<Lines>(format);
  }
}

absl::StatusOr<uint64_t> RecordKind::Align(const StoredFile& file,
                                           uint64_t offset,
                                           uint64_t give_up) const {
  give_up = std::min(give_up, file.size());
  if (offset == 0) return 0;
  if (offset >= give_up) return give_up;
  MR_ASSIGN_OR_RETURN(const uint64_t start, NextStart(file, offset, give_up));
  return std::min(start, give_up);
}

std::string RecordKind::Describe(const Piece& piece, uint64_t ordinal,
                                 const LineCounter& lines_before) const {
  const absl::StatusOr<uint64_t> before = lines_before();
  if (before.ok())
    return fmt::format("{}:{}", piece.name(), *before + ordinal + 1);
  return fmt::format("{}, line {} after offset {}", piece.name(), ordinal + 1,
                     piece.offset());
}

std::vector<uint64_t> RecordKind::Every(uint64_t step, uint64_t size) {
  std::vector<uint64_t> starts = {0};
  while (starts.back() + step < size) starts.push_back(starts.back() + step);
  return starts;
}

absl::Status RecordKind::TooLarge(std::string_view file,
                                  std::string_view record, uint64_t limit) {
  return BadInput(
      file,
      fmt::format("{} is larger than {} bytes; {}", record, limit,
                  limit < MachineRecordLimit()
                      ? "--max-record raises the limit"
                      : "--max-record cannot go past half of the memory"));
}

absl::Status RecordKind::TooLarge(const Text& text, size_t at, uint64_t limit) {
  return TooLarge(text.file,
                  fmt::format("the record at offset {}", text.offset + at),
                  limit);
}

absl::StatusOr<uint64_t> RecordKind::NextStart(const StoredFile& file,
                                               uint64_t offset,
                                               uint64_t give_up) const {
  std::array<char, 4096> buffer;
  for (uint64_t at = offset - 1; at < give_up; at += buffer.size()) {
    MR_ASSIGN_OR_RETURN(const std::string_view text, file.Read(at, buffer));
    const size_t newline = text.find('\n');
    if (newline != std::string_view::npos) return at + newline + 1;
  }
  return give_up;
}

}  // namespace millrace
