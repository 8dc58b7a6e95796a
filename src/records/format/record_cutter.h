// Cuts a stream of bytes into chunks of whole, clean records.

#ifndef MILLRACE_RECORDS_FORMAT_RECORD_CUTTER_H_
#define MILLRACE_RECORDS_FORMAT_RECORD_CUTTER_H_

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string_view>

#include "base/streams.h"
#include "proto/job.pb.h"
#include "records/codec/byte_source.h"
#include "records/format/format.h"
#include "records/format/record_kind.h"

namespace millrace {

// Serves one stream after another from the same buffer.
class RecordCutter {
 public:
  // Where a stream comes from.
  struct Origin {
    std::string_view name;  // It must stay valid.
    bool is_file = false;   // So the name tells how its bytes are stored.
    uint64_t offset = 0;    // In the file. A record starts there.
    bool is_whole = true;
    const TableLayout* layout = nullptr;  // For a table that is not whole.
  };

  // Chunks are about `chunk_bytes` long, unless a record is longer. With a null
  // `room`, decompression may take any memory.
  RecordCutter(const InputFormat& format, WindowRoom* room,
               size_t chunk_bytes = kReadBytes);

  void Start(std::unique_ptr<ByteSource> source, const Origin& origin);
  // Sets all of `chunk` that the stream alone decides. False at its end, and
  // before the first Start.
  absl::StatusOr<bool> Next(Chunk& chunk);

  // In place of Next, for a table: reads no more than its layout.
  absl::StatusOr<TableLayout> ReadLayout();

  // Leaves the rest of the stream unread.
  void Stop() { source_ = nullptr; }

  // Whether it has read all of the stream.
  bool ended() const { return source_ == nullptr; }

 private:
  struct Free {
    void operator()(char* bytes) const { std::free(bytes); }
  };

  std::string_view pending() const {
    return {buffer_.get() + begin_, end_ - begin_};
  }
  bool IsCsv() const {
    return layout_ && layout_->records() != InputFormat::JSONL;
  }
  uint32_t LinesInRecord() const {
    return layout_ && !IsCsv() ? 1 : LinesPerRecord(format_);
  }
  void Consume(size_t bytes);
  void EndLastLine();
  absl::Status Fill();
  // Puts `filter` in front of all that is not yet consumed.
  absl::Status Insert(std::unique_ptr<Filter> filter);
  // Sets up all that follows from the first bytes of a stream.
  absl::Status Begin();
  absl::Status Unpack();
  absl::Status ChooseDecoder();
  absl::StatusOr<TableLayout> FindLayoutInHead();
  absl::Status SkipHeader();
  void Describe(const RecordKind::Cut& cut, Chunk& chunk);
  absl::Status CheckUtf8(std::string_view text) const;
  absl::Status MendLineEnds();

  // Finds no record if it needs more bytes.
  absl::StatusOr<RecordKind::Cut> CutRecords();

  const InputFormat& format_;
  WindowRoom* const room_;
  const size_t chunk_bytes_;
  std::unique_ptr<RecordKind> kind_;
  const bool is_text_;  // Neither binary nor raw.

  std::unique_ptr<char, Free> buffer_;
  size_t capacity_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;

  std::unique_ptr<ByteSource> source_;  // Null once all records are out.
  Origin origin_;
  uint64_t offset_ = 0;  // Of pending() in the file, once that is decoded.
  uint64_t records_ = 0;
  uint64_t lines_ =
      0;  // Before pending(), for a table and for records with views.
  std::optional<TableLayout> layout_;
  bool header_is_due_ = false;  // No chunk has told of it yet.
  bool has_mac_line_ends_ = false;
  bool fresh_ = false;  // Nothing was read yet.
  bool source_ended_ = false;
};

}  // namespace millrace

#endif  // MILLRACE_RECORDS_FORMAT_RECORD_CUTTER_H_
