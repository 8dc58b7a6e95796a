#include "records/record_cutter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "records/codec.h"
#include "records/encoding.h"
#include "text/scan.h"

namespace millrace {
namespace {

// The length of `text` up to and with its last newline.
size_t WholeLinesSize(std::string_view text) {
  const void* newline = memrchr(text.data(), '\n', text.size());
  if (newline == nullptr) return 0;
  return static_cast<const char*>(newline) - text.data() + 1;
}

// Whether `text` is several lines as the classic Mac OS saved them.
bool HasOnlyCarriageReturns(std::string_view text) {
  return text.find('\n') == std::string_view::npos &&
         text.find('\r') != text.rfind('\r');
}

// Turns each CRLF of `lines`, which end in LF, into LF. Returns the new size.
size_t RemoveCarriageReturns(std::span<char> lines) {
  const char* const end = lines.data() + lines.size();
  char* out = lines.data();
  for (const char* line = out; line != end;) {
    const auto* newline =
        static_cast<const char*>(std::memchr(line, '\n', end - line));
    size_t size = newline - line;
    if (size > 0 && newline[-1] == '\r') --size;
    std::memmove(out, line, size);
    out += size;
    *out++ = '\n';
    line = newline + 1;
  }
  return out - lines.data();
}

}  // namespace

RecordCutter::RecordCutter(const InputFormat& format, size_t chunk_bytes)
    : format_(format),
      chunk_bytes_(chunk_bytes),
      limit_(RecordLimit(format)),
      is_text_(format.records() != InputFormat::FIXED &&
               format.encoding() != kRawEncoding) {}

void RecordCutter::Start(std::unique_ptr<ByteSource> source,
                         std::string_view name, uint64_t offset) {
  source_ = std::move(source);
  name_ = name;
  offset_ = offset;
  begin_ = end_ = records_ = 0;
  starts_file_ = offset == 0;
  fresh_ = true;
  source_ended_ = false;
}

absl::StatusOr<bool> RecordCutter::Next(Chunk& chunk) {
  Cut cut;
  while (cut.records == 0) {
    if (source_ == nullptr) return false;
    MR_RETURN_IF_ERROR(Fill());
    if (std::exchange(fresh_, false) && is_text_) {
      MR_RETURN_IF_ERROR(ChooseDecoder());
    }
    MR_ASSIGN_OR_RETURN(cut, CutRecords());
    if (source_ended_) source_ = nullptr;
  }
  const std::span<char> text(buffer_.get() + begin_, cut.bytes);
  chunk.text = {text.data(), cut.has_carriage_return && is_text_
                                 ? RemoveCarriageReturns(text)
                                 : text.size()};
  chunk.file = Bytes(name_);
  chunk.lines_per_record = LinesPerRecord(format_);
  chunk.record_bytes =
      format_.records() == InputFormat::FIXED ? format_.record_bytes() : 0;
  chunk.first_record = records_;
  chunk.records = cut.records;
  records_ += cut.records;
  Consume(cut.bytes);
  return true;
}

void RecordCutter::Consume(size_t bytes) {
  begin_ += bytes;
  offset_ += bytes;
}

absl::Status RecordCutter::Fill() {
  if (begin_ > 0) {
    std::memmove(buffer_.get(), buffer_.get() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  }
  // Steps grow with a long record, so that it is scanned in linear time.
  uint64_t step = std::max(chunk_bytes_, end_ / 4);
  if (const auto remaining = source_->remaining()) {
    step = std::min(step, *remaining + 1);  // The 1 finds the end.
  }
  // A missing last newline fits too, because the last read falls short.
  if (const size_t needed = end_ + step + MR_PADDING; needed > capacity_) {
    const size_t capacity = needed + needed / 8;
    void* grown = std::realloc(buffer_.get(), capacity);
    if (grown == nullptr) {
      return BadInput(
          name_, fmt::format("the record at offset {} does not fit in memory",
                             offset_));
    }
    std::ignore = buffer_.release();
    buffer_.reset(static_cast<char*>(grown));
    capacity_ = capacity;
  }
  MR_ASSIGN_OR_RETURN(const size_t count,
                      source_->Read({buffer_.get() + end_, step}));
  end_ += count;
  source_ended_ = count < step;
  return absl::OkStatus();
}

absl::Status RecordCutter::ChooseDecoder() {
  std::string_view encoding = format_.encoding();
  if (starts_file_) {
    if (const auto packing = DescribePacking(pending()); !packing.empty()) {
      return BadInput(name_,
                      fmt::format("this looks like {}, or read its bytes "
                                  "as they are with --encoding raw",
                                  packing));
    }
    const ByteOrderMark mark = FindByteOrderMark(pending());
    if (!mark.bytes.empty()) encoding = mark.encoding;
    Consume(mark.bytes.size());
  }
  if (encoding.empty()) return absl::OkStatus();
  MR_ASSIGN_OR_RETURN(auto decoder, MakeDecoder(std::string(encoding)));
  source_ = Filtered(std::move(decoder), std::move(source_), name_, pending());
  begin_ = end_ = 0;
  return Fill();
}

absl::StatusOr<RecordCutter::Cut> RecordCutter::CutRecords() {
  const size_t size = pending().size();
  switch (format_.records()) {
    case InputFormat::WHOLE_FILE:
      if (size + source_->remaining().value_or(0) > limit_) {
        return RecordTooLarge(format_, name_, 0);
      }
      return source_ended_ ? Cut{size, 1} : Cut{};
    case InputFormat::FIXED: {
      const size_t whole = size - size % format_.record_bytes();
      if (source_ended_ && whole < size) {
        return RecordIncomplete(format_, name_, offset_ + whole);
      }
      return Cut{whole, whole / format_.record_bytes()};
    }
    default:
      return CutLines();
  }
}

absl::StatusOr<RecordCutter::Cut> RecordCutter::CutLines() {
  if (source_ended_ && !pending().empty() && pending().back() != '\n') {
    if (is_text_ && starts_file_ && records_ == 0 &&
        HasOnlyCarriageReturns(pending())) {
      return BadInput(
          name_,
          "its lines seem to end in a lone CR: convert it with "
          "tr '\\r' '\\n', or read it as one line with --encoding raw");
    }
    buffer_.get()[end_++] = '\n';
  }
  if (pending().size() > limit_) MR_RETURN_IF_ERROR(CheckLineSizes(pending()));

  std::string_view lines = pending().substr(0, WholeLinesSize(pending()));
  const LineCensus census = CountLines(lines);
  const uint32_t lines_per_record = LinesPerRecord(format_);
  for (size_t odd = census.newlines % lines_per_record; odd > 0; --odd) {
    lines.remove_suffix(1);
    lines = lines.substr(0, WholeLinesSize(lines));
  }
  // Editors leave blank lines after the last record.
  if (source_ended_ && pending().find_first_not_of("\r\n", lines.size()) !=
                           std::string_view::npos) {
    return RecordIncomplete(format_, name_, offset_ + lines.size());
  }
  return Cut{lines.size(), census.newlines / lines_per_record,
             census.has_carriage_return};
}

absl::Status RecordCutter::CheckLineSizes(std::string_view text) const {
  const uint32_t lines_per_record = LinesPerRecord(format_);
  for (size_t start = 0, next = 0; text.size() - start > limit_; start = next) {
    for (uint32_t i = 0; i < lines_per_record && next < text.size(); ++i) {
      next = std::min(text.find('\n', next), text.size() - 1) + 1;
    }
    std::string_view record = text.substr(start, next - start);
    if (record.ends_with('\n')) record.remove_suffix(1);
    if (record.ends_with('\r')) record.remove_suffix(1);
    if (record.size() > limit_) {
      return RecordTooLarge(format_, name_, offset_ + start);
    }
  }
  return absl::OkStatus();
}

}  // namespace millrace
