// Sorts the lines or rows of a task by their first field, for --output-by-key.

#ifndef MILLRACE_RECORDS_OUTPUT_KEY_WRITER_H_
#define MILLRACE_RECORDS_OUTPUT_KEY_WRITER_H_

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/streams.h"
#include "proto/job.pb.h"
#include "records/rows/json_walker.h"
#include "text/csv_scan.h"

namespace millrace {

// Writes the file that store/keyed_files.h describes.
class KeyWriter : public ByteSink {
 public:
  // The arguments must outlive it.
  KeyWriter(const StepSpec& spec, ByteSink& out) : spec_(spec), out_(out) {}

  absl::Status Start();
  // Before any rows.
  absl::Status SetHeader(std::string_view header) {
    return WriteSegment("", header);
  }
  void NameFirstColumn(std::string_view name) override { column_ = name; }
  // The text may be cut anywhere.
  absl::Status Write(std::string_view text) override;
  absl::Status Finish();

 private:
  struct Key {
    std::string folder;
    std::string waiting;
  };

  absl::Status TakeRecords();
  absl::StatusOr<size_t> TakeCsv(std::string_view text);
  absl::StatusOr<size_t> TakeLines(std::string_view text);
  std::string_view KeyOfLine(std::string_view line) const;
  std::string_view KeyOfJson(std::string_view line);
  absl::Status Add(std::string_view key, std::string_view record);
  absl::Status Flush();
  absl::Status WriteSegment(std::string_view folder, std::string_view text);

  const StepSpec& spec_;
  ByteSink& out_;
  std::string column_;
  std::string text_;      // Not yet sorted.
  size_t left_over_ = 0;  // Of it, after the last try.
  std::unordered_map<std::string, Key> keys_;
  std::string lookup_;
  size_t waiting_ = 0;
  CsvIndex index_;
  std::unique_ptr<JsonWalker> json_;
  RowBatch unescaped_{0};
};

}  // namespace millrace

#endif  // MILLRACE_RECORDS_OUTPUT_KEY_WRITER_H_
