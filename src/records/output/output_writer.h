// Writes one file of a job's final output.

#ifndef MILLRACE_RECORDS_OUTPUT_OUTPUT_WRITER_H_
#define MILLRACE_RECORDS_OUTPUT_OUTPUT_WRITER_H_

#include <memory>
#include <string>

#include "base/atomic_file.h"
#include "base/streams.h"
#include "proto/job.pb.h"
#include "proto/task.pb.h"
#include "records/codec/packing.h"

namespace millrace {

// Buffers small writes, compresses, and starts writeback as it goes. Leaves
// nothing behind unless it is committed.
class OutputWriter : public ByteSink {
 public:
  static absl::StatusOr<std::unique_ptr<OutputWriter>> Create(
      const std::string& path, Codec codec);

  virtual absl::Status Commit(Durability durability) = 0;
  // After Commit.
  virtual absl::StatusOr<OutputSeal> Seal() const = 0;
};

// Reads the file, and gives the seal that it would get now.
absl::StatusOr<OutputSeal> ReadSeal(const std::string& path);
// OutputSeal::changed_ns of the file as it is now.
absl::StatusOr<int64_t> ChangeTimeOf(const std::string& path);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_OUTPUT_OUTPUT_WRITER_H_
