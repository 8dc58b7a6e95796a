// Writes one task's share of the job's result, in the form that its delivery
// needs.

#ifndef MILLRACE_RECORDS_OUTPUT_RESULT_WRITER_H_
#define MILLRACE_RECORDS_OUTPUT_RESULT_WRITER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "proto/task.pb.h"
#include "records/output/key_writer.h"
#include "records/output/output_writer.h"

namespace millrace {

// Takes the text as it would be in mr-out-N. Where all the files become one,
// only the first keeps its header.
class ResultWriter : public ByteSink {
 public:
  // For the task numbered `index`. `spec` must outlive it.
  static absl::StatusOr<std::unique_ptr<ResultWriter>> Create(
      const StepSpec& spec, uint32_t index, const std::string& path);

  absl::Status Write(std::string_view text) override;
  void NameFirstColumn(std::string_view name) override {
    if (keys_) keys_->NameFirstColumn(name);
  }

  // Sets the seal, and the records and bytes out. A header is not a record.
  absl::Status Commit(Durability durability, Success& success);

 private:
  ResultWriter(const StepSpec& spec, uint32_t index,
               std::unique_ptr<OutputWriter> file);

  absl::Status TakeHeader();
  absl::Status WriteRecords(std::string_view text);

  const StepSpec& spec_;
  const uint32_t index_;
  const std::unique_ptr<OutputWriter> file_;
  std::optional<KeyWriter> keys_;
  std::optional<std::string>
      start_;  // All the text, until its header is whole.
  const bool is_csv_;
  bool is_quoted_ = false;
  uint64_t records_ = 0;
  uint64_t bytes_ = 0;
};

// Writes the rows of the files `parts`, which `spec`'s tasks wrote for a folder
// and which fit in memory, to a new file under one header, and syncs it.
absl::Status JoinTables(const StepSpec& spec,
                        const std::vector<std::string>& parts,
                        const std::string& path);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_OUTPUT_RESULT_WRITER_H_
