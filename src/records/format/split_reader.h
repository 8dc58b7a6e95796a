// From a split, a stream or bytes in memory to chunks of whole records.

#ifndef MILLRACE_RECORDS_FORMAT_SPLIT_READER_H_
#define MILLRACE_RECORDS_FORMAT_SPLIT_READER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/progress.h"
#include "base/streams.h"
#include "proto/job.pb.h"
#include "proto/task.pb.h"
#include "records/codec/byte_source.h"
#include "store/stored_file.h"

namespace millrace {

// The arguments of each of these must outlive its result. Bad or changed input
// is kInvalidArgument and names the file. Only an empty file read whole, or a
// table with nothing but its header, gives an empty chunk. With a null `room`,
// decompression may take any memory.

// Ticks `progress` with the bytes read from disk.
std::unique_ptr<ChunkSource> ReadSplit(const StepSpec& spec, const Split& split,
                                       Progress& progress,
                                       WindowRoom* room = nullptr);

// About `sample_bytes` of the split, in many small chunks that are spread
// evenly over it. Their `first_record` is meaningless.
std::unique_ptr<ChunkSource> SampleSplit(const StepSpec& spec,
                                         const Split& split,
                                         uint64_t sample_bytes,
                                         Progress& progress,
                                         WindowRoom* room = nullptr);

std::unique_ptr<ChunkSource> ReadStream(const InputFormat& format,
                                        const File& stream,
                                        WindowRoom* room = nullptr);
std::unique_ptr<ChunkSource> ReadBytes(const InputFormat& format,
                                       std::string_view name,
                                       std::string_view bytes,
                                       WindowRoom* room = nullptr);

// Of a table.
absl::StatusOr<TableLayout> ReadLayout(const StoredFile& file,
                                       const InputFormat& format);

// Gives the places of a split's records for messages, such as
// "logs/a.txt:1207".
class RecordPlaces {
 public:
  RecordPlaces(const StepSpec& spec, const Split& split)
      : spec_(spec), split_(split) {}

  // The first call for a piece may read the file, to count the lines before it.
  std::string Describe(const RecordId& record) const;

 private:
  const StepSpec& spec_;
  const Split& split_;
  mutable std::map<uint32_t, absl::StatusOr<uint64_t>> lines_before_;
};

}  // namespace millrace

#endif  // MILLRACE_RECORDS_FORMAT_SPLIT_READER_H_
