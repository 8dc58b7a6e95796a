#include "records/format/record_cutter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "records/codec/codec.h"
#include "records/codec/encoding.h"
#include "records/codec/packing.h"
#include "records/format/delimited_records.h"
#include "records/format/line_ends.h"
#include "records/format/table_layout.h"
#include "text/characters.h"

namespace millrace {

RecordCutter::RecordCutter(const InputFormat& format, WindowRoom* room,
                           size_t chunk_bytes)
    : format_(format),
      room_(room),
      chunk_bytes_(chunk_bytes),
      kind_(RecordKind::Of(format)),
      is_text_(format.records() != InputFormat::FIXED &&
               format.encoding() != kRawEncoding) {}

void RecordCutter::Start(std::unique_ptr<ByteSource> source,
                         const Origin& origin) {
  source_ = std::move(source);
  origin_ = origin;
  offset_ = origin.offset;
  begin_ = end_ = records_ = lines_ = 0;
  header_is_due_ = false;
  has_mac_line_ends_ = false;
  fresh_ = true;
  source_ended_ = false;
}

absl::StatusOr<bool> RecordCutter::Next(Chunk& chunk) {
  for (;;) {
    if (source_ == nullptr) return false;
    MR_RETURN_IF_ERROR(std::exchange(fresh_, false) ? Begin() : Fill());
    MR_ASSIGN_OR_RETURN(const RecordKind::Cut cut, CutRecords());
    if (source_ended_) source_ = nullptr;
    if (is_text_) MR_RETURN_IF_ERROR(CheckUtf8(pending().substr(0, cut.bytes)));
    Describe(cut, chunk);
    if (cut.records == 0 && !(header_is_due_ && source_ended_)) continue;
    header_is_due_ = false;
    // Of a line plugin's header, nothing is left but its place among the lines.
    if (format_.header() != InputFormat::PRESENT || layout_ ||
        chunk.starts_file == 0)
      return true;
    const size_t header = kind_->FirstSize(View(chunk.text));
    chunk.text = Bytes(View(chunk.text).substr(header));
    chunk.starts_file = 0;
    ++chunk.first_record;
    if (--chunk.records > 0) return true;
  }
}

absl::StatusOr<TableLayout> RecordCutter::ReadLayout() {
  MR_RETURN_IF_ERROR(Begin());
  return *layout_;
}

// Makes the cut text plain, describes it, and consumes it.
void RecordCutter::Describe(const RecordKind::Cut& cut, Chunk& chunk) {
  std::span<char> text(buffer_.get() + begin_, cut.bytes);
  if (is_text_) {
    if (cut.has_carriage_return) text = text.first(RemoveCarriageReturns(text));
    if (cut.may_have_mark) text = text.first(RemoveMarks(text));
    if (IsCsv() && !cut.views.empty())
      text = text.first(EndRecordsInLf(text, cut.views));
  }
  chunk.text = {text.data(), text.size()};
  chunk.file = Bytes(origin_.name);
  chunk.lines_per_record = LinesInRecord();
  chunk.record_bytes =
      format_.records() == InputFormat::FIXED ? format_.record_bytes() : 0;
  chunk.starts_file = origin_.offset == 0 && records_ == 0 ? 1 : 0;
  chunk.first_record = records_;
  chunk.records = cut.records;
  chunk.record_views = cut.views.empty() ? nullptr : cut.views.data();
  chunk.record_count = cut.views.size();
  chunk.flaws = cut.flaws;
  chunk.lines_before = lines_;
  chunk.counted_to = text.data();
  chunk.layout = layout_ ? &*layout_ : nullptr;
  chunk.csv = cut.csv;
  if (layout_) chunk.header = layout_->header();
  lines_ += kind_->CutsAreExact()
                ? CountLineEnds(View(chunk.text),
                                IsCsv() && layout_->lines_end_in_cr())
                : cut.records;
  records_ += cut.records;
  Consume(cut.bytes);
}

absl::Status RecordCutter::Begin() {
  MR_RETURN_IF_ERROR(Fill());
  if (origin_.offset == 0) MR_RETURN_IF_ERROR(Unpack());
  if (is_text_) MR_RETURN_IF_ERROR(ChooseDecoder());
  if (is_text_ && NeedsPlainLineEnds(format_)) {
    return Insert(MakeLineEndFilter(origin_.is_whole &&
                                    HasMacLineEnds(pending(), source_ended_)));
  }
  if (!IsTable(format_)) return absl::OkStatus();
  if (origin_.layout != nullptr) {
    layout_ = *origin_.layout;
  } else {
    MR_ASSIGN_OR_RETURN(layout_, FindLayoutInHead());
  }
  kind_ = RecordKind::Of(format_, &*layout_);
  return origin_.offset == 0 ? SkipHeader() : absl::OkStatus();
}

// It looks at the same bytes whatever the size of the reads.
absl::StatusOr<TableLayout> RecordCutter::FindLayoutInHead() {
  for (size_t size = kHeadBytes;; size *= 4) {
    while (pending().size() <= size && !source_ended_)
      MR_RETURN_IF_ERROR(Fill());
    const bool is_whole = pending().size() <= size;
    if (is_whole) EndLastLine();
    MR_ASSIGN_OR_RETURN(
        std::optional<TableLayout> layout,
        FindLayout(format_, origin_.name,
                   is_whole ? pending() : pending().substr(0, size), is_whole));
    if (layout) return *std::move(layout);
    if (size > 2 * RecordLimit(format_)) {
      return BadInput(
          origin_.name,
          fmt::format(
              "its first rows are larger than {} bytes; see --max-record",
              RecordLimit(format_)));
    }
  }
}

absl::Status RecordCutter::SkipHeader() {
  const uint64_t size = layout_->data_offset();
  while (pending().size() < size && !source_ended_) MR_RETURN_IF_ERROR(Fill());
  const std::string_view skipped = pending().substr(0, size);
  lines_ = CountLineEnds(skipped, layout_->lines_end_in_cr());
  Consume(skipped.size());
  header_is_due_ = !layout_->header().empty() &&
                   format_.reader() != InputFormat::TEXT_PLUGIN;
  return absl::OkStatus();
}

// Fill has left room for this.
void RecordCutter::EndLastLine() {
  if (!source_ended_ || pending().empty() || pending().back() == '\n') return;
  buffer_.get()[end_++] = '\n';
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
          origin_.name,
          fmt::format("the record at offset {} does not fit in memory",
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

absl::Status RecordCutter::Insert(std::unique_ptr<Filter> filter) {
  source_ = Filtered(std::move(filter), std::move(source_), origin_.name,
                     pending(), room_);
  begin_ = end_ = 0;
  return Fill();
}

// The contents choose the codec, and the name only where they do not. Binary
// records may start with any bytes, so there the name alone counts.
absl::Status RecordCutter::Unpack() {
  constexpr int kMostLayers = 3;
  if (pending().empty()) return absl::OkStatus();
  const Packing* named =
      origin_.is_file ? PackingOfName(origin_.name, pending()) : nullptr;
  for (int layer = 0; layer < kMostLayers; ++layer, named = nullptr) {
    const Packing* found = is_text_ ? PackingOfContents(pending()) : nullptr;
    // The name says more: a spreadsheet is a zip archive too.
    if (found == nullptr || (found->codec == CODEC_NONE && named != nullptr &&
                             named->codec == CODEC_NONE)) {
      found = named;
    }
    if (found == nullptr || (found->codec == CODEC_NONE && !is_text_)) {
      return absl::OkStatus();
    }
    if (found->codec == CODEC_NONE) {
      return BadInput(origin_.name,
                      fmt::format("this looks like {}: {}, or read its bytes "
                                  "as they are with --encoding raw",
                                  found->what, found->advice));
    }
    MR_RETURN_IF_ERROR(Insert(MakeDecompressor(found->codec)));
  }
  return BadInput(origin_.name, "it is compressed many times over");
}

absl::Status RecordCutter::ChooseDecoder() {
  std::string_view encoding = format_.encoding();
  if (origin_.offset == 0) {
    const ByteOrderMark mark = FindByteOrderMark(pending());
    if (!mark.bytes.empty()) {
      encoding = mark.encoding;
    } else if ((encoding.empty() || encoding == kUtf8) &&
               LooksWide(pending())) {
      return BadInput(
          origin_.name,
          "this looks like UTF-16 or UTF-32 without a byte-order mark: name "
          "it, as in --encoding utf-16le, or read its bytes as they are with "
          "--encoding raw");
    }
    Consume(mark.bytes.size());
  }
  if (encoding.empty() || encoding == kUtf8 ||
      (source_ended_ && pending().empty()))
    return absl::OkStatus();
  auto decoder = MakeDecoder(std::string(encoding));
  MR_RETURN_IF_ERROR(WithContext(decoder.status(), origin_.name));
  return Insert(*std::move(decoder));
}

absl::Status RecordCutter::CheckUtf8(std::string_view text) const {
  if (format_.encoding() != kUtf8) return absl::OkStatus();
  const size_t valid = ValidUtf8Size(text);
  if (valid == text.size()) return absl::OkStatus();
  return BadInput(origin_.name,
                  fmt::format("the text is not valid UTF-8 at offset {}; name "
                              "its encoding with --encoding",
                              offset_ + valid));
}

absl::Status RecordCutter::MendLineEnds() {
  if (origin_.offset == 0 && records_ == 0 && !has_mac_line_ends_ &&
      HasMacLineEnds(pending(), source_ended_ && origin_.is_whole)) {
    // Such a file is cut only if its first line is very long.
    if (!origin_.is_whole) {
      return BadInput(origin_.name,
                      "its lines are long and seem to end in a lone CR: "
                      "convert it with tr '\\r' '\\n'");
    }
    has_mac_line_ends_ = true;
  }
  if (has_mac_line_ends_) {
    ReplaceLoneCarriageReturns({buffer_.get() + begin_, end_ - begin_});
  }
  // What `cat` leaves of an empty last file is no line.
  if (source_ended_ &&
      pending().substr(WholeLinesSize(pending())) == kUtf8Mark) {
    end_ -= kUtf8Mark.size();
  }
  return absl::OkStatus();
}

absl::StatusOr<RecordKind::Cut> RecordCutter::CutRecords() {
  if (LinesInRecord() > 0 && is_text_) MR_RETURN_IF_ERROR(MendLineEnds());
  if (RecordEnding(format_).ends_with('\n') &&
      format_.records() != InputFormat::DELIMITED)
    EndLastLine();
  return kind_->WholeRecords({pending(), origin_.name, offset_, source_ended_,
                              source_->remaining().value_or(0)});
}

}  // namespace millrace
