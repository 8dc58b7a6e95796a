// From chunks of a table to batches of the fields that a program asks for.

#ifndef MILLRACE_RECORDS_ROWS_ROW_READER_H_
#define MILLRACE_RECORDS_ROWS_ROW_READER_H_

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/streams.h"
#include "base/wanted_fields.h"
#include "proto/job.pb.h"
#include "proto/task.pb.h"
#include "records/rows/row_parser.h"

namespace millrace {

// Its chunks have fields. Blank rows are left out, and bad ones come with a
// flaw.
class RowReader : public ChunkSource {
 public:
  // The arguments must outlive it. Unless `traits` tell inputs apart, all count
  // as the first.
  RowReader(ChunkSource& source, const StepSpec& spec, const Task& task,
            std::span<const WantedField> wanted, const Traits& traits);

  absl::StatusOr<const Chunk*> Next() override;

  // Any one JSON line may lack a field, but if all of a job's do, it is
  // misspelt.
  void AddSightings(Success& success) const;

 private:
  struct Input {
    RowPlan plan;
    std::string first_json;  // Where the first JSON line is, and its keys.
  };

  absl::Status StartPiece(const Chunk& first);

  ChunkSource& source_;
  const StepSpec& spec_;
  const Task& task_;
  const std::span<const WantedField> wanted_;
  const bool tells_inputs_apart_;
  std::map<uint32_t, Input> inputs_;
  const std::unique_ptr<RowParser> csv_;
  const std::unique_ptr<RowParser> json_;
  RowParser* parser_ = nullptr;
  RowBatch batch_;
  Chunk chunk_ = {};
};

}  // namespace millrace

#endif  // MILLRACE_RECORDS_ROWS_ROW_READER_H_
