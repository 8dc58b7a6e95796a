// Cuts a stream of bytes into chunks of whole, clean records.

#ifndef MILLRACE_RECORDS_RECORD_CUTTER_H_
#define MILLRACE_RECORDS_RECORD_CUTTER_H_

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "base/streams.h"
#include "proto/job.pb.h"
#include "records/byte_source.h"
#include "records/format.h"

namespace millrace {

// Serves one stream after another from the same buffer.
class RecordCutter {
 public:
  // Chunks are about `chunk_bytes` long, unless a record is longer.
  explicit RecordCutter(const InputFormat& format,
                        size_t chunk_bytes = kReadBytes);

  // `source` starts with a record, `offset` bytes into the file `name`, which
  // must stay valid.
  void Start(std::unique_ptr<ByteSource> source, std::string_view name,
             uint64_t offset);

  // Sets all of `chunk` that the stream alone decides. False at its end, and
  // before the first Start.
  absl::StatusOr<bool> Next(Chunk& chunk);

  // Whether it has read all of the stream.
  bool ended() const { return source_ == nullptr; }

 private:
  // The first `bytes` of pending(), which hold `records`.
  struct Cut {
    size_t bytes = 0;
    uint64_t records = 0;
    bool has_carriage_return = false;
  };
  struct Free {
    void operator()(char* bytes) const { std::free(bytes); }
  };

  std::string_view pending() const {
    return {buffer_.get() + begin_, end_ - begin_};
  }
  void Consume(size_t bytes);
  absl::Status Fill();
  absl::Status ChooseDecoder();

  // Each finds no record if it needs more bytes.
  absl::StatusOr<Cut> CutRecords();
  absl::StatusOr<Cut> CutLines();
  absl::Status CheckLineSizes(std::string_view text) const;

  const InputFormat& format_;
  const size_t chunk_bytes_;
  const uint64_t limit_;
  const bool is_text_;  // Neither binary nor raw.

  std::unique_ptr<char, Free> buffer_;
  size_t capacity_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;

  std::unique_ptr<ByteSource> source_;  // Null once all records are out.
  std::string_view name_;
  uint64_t offset_ = 0;  // Of pending() in the file, once that is decoded.
  uint64_t records_ = 0;
  bool starts_file_ = false;
  bool fresh_ = false;  // Nothing was read yet.
  bool source_ended_ = false;
};

}  // namespace millrace

#endif  // MILLRACE_RECORDS_RECORD_CUTTER_H_
