// Writes one file of a job's final output.

#ifndef MILLRACE_RECORDS_OUTPUT_OUTPUT_WRITER_H_
#define MILLRACE_RECORDS_OUTPUT_OUTPUT_WRITER_H_

#include <memory>
#include <string>

#include "base/streams.h"
#include "proto/job.pb.h"
#include "proto/task.pb.h"
#include "records/codec/packing.h"
#include "store/atomic_file.h"

namespace millrace {

// Buffers small writes, and compresses. Leaves nothing behind unless it is
// committed.
class OutputWriter : public ByteSink {
 public:
  static absl::StatusOr<std::unique_ptr<OutputWriter>> Create(
      const std::string& path, Codec codec);

  virtual absl::StatusOr<OutputSeal> Commit(Durability durability) = 0;
};

}  // namespace millrace

#endif  // MILLRACE_RECORDS_OUTPUT_OUTPUT_WRITER_H_
