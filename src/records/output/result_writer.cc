#include "records/output/result_writer.h"

#include <utility>

#include "base/status.h"
#include "millrace/cell_text.h"
#include "text/csv_scan.h"
#include "text/scan.h"

namespace millrace {

absl::StatusOr<std::unique_ptr<ResultWriter>> ResultWriter::Create(
    const StepSpec& spec, uint32_t index, const std::string& path) {
  const bool by_key = spec.delivery().kind() == Delivery::BY_KEY;
  MR_ASSIGN_OR_RETURN(
      std::unique_ptr<OutputWriter> file,
      OutputWriter::Create(path, by_key ? CODEC_NONE : spec.output_codec()));
  std::unique_ptr<ResultWriter> writer(
      new ResultWriter(spec, index, std::move(file)));
  if (by_key)
    MR_RETURN_IF_ERROR(writer->keys_.emplace(spec, *writer->file_).Start());
  return writer;
}

ResultWriter::ResultWriter(const StepSpec& spec, uint32_t index,
                           std::unique_ptr<OutputWriter> file)
    : spec_(spec),
      index_(index),
      file_(std::move(file)),
      is_csv_(spec.rows().is_output() &&
              spec.rows().records() != InputFormat::JSONL) {
  if (is_csv_ && !spec.rows().has_no_header()) start_.emplace();
}

absl::Status ResultWriter::Write(std::string_view text) {
  bytes_ += text.size();
  if (!start_) return WriteRecords(text);
  *start_ += text;
  return TakeHeader();
}

absl::Status ResultWriter::TakeHeader() {
  const CsvDialect dialect = {
      sdk::detail::SeparatorOf(AbiRowFormat(spec_.rows()))[0]};
  CsvIndex index;
  if (ScanCsv(*start_, dialect, /*is_last=*/false, index) == 0)
    return absl::OkStatus();
  const std::string text = *std::exchange(start_, std::nullopt);
  const std::string_view header(text.data(),
                                AfterLineEnd(text, index.EndOf(0)));
  if (keys_) {
    keys_->NameFirstColumn(CellsOf(text, dialect, index, 0, 0)[0]);
    MR_RETURN_IF_ERROR(keys_->SetHeader(header));
  } else if (index_ == 0 || spec_.delivery().kind() == Delivery::FOLDER) {
    MR_RETURN_IF_ERROR(file_->Write(header));
  } else {
    bytes_ -= header.size();
  }
  return WriteRecords(std::string_view(text).substr(header.size()));
}

absl::Status ResultWriter::WriteRecords(std::string_view text) {
  records_ +=
      is_csv_ ? CountCsvRecords(text, is_quoted_) : CountLines(text).newlines;
  return keys_ ? keys_->Write(text) : file_->Write(text);
}

absl::Status ResultWriter::Commit(Durability durability, Success& success) {
  if (start_) MR_RETURN_IF_ERROR(WriteRecords(*start_));
  if (keys_) MR_RETURN_IF_ERROR(keys_->Finish());
  success.mutable_stats()->set_records_out(records_);
  success.mutable_stats()->set_bytes_out(bytes_);
  MR_ASSIGN_OR_RETURN(*success.mutable_seal(), file_->Commit(durability));
  return absl::OkStatus();
}

}  // namespace millrace
