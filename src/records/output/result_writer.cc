#include "records/output/result_writer.h"

#include <utility>

#include "base/file.h"
#include "base/status.h"
#include "records/codec/codec.h"
#include "records/format/format.h"
#include "records/format/table_layout.h"
#include "text/csv_scan.h"
#include "text/scan.h"

namespace millrace {
namespace {

bool IsCsv(const RowFormat& rows) {
  return rows.is_output() && rows.records() != InputFormat::JSONL;
}
bool HasHeader(const RowFormat& rows) {
  return IsCsv(rows) && !rows.has_no_header();
}

// 0 unless all of it is in `text`.
size_t HeaderSize(const RowFormat& rows, std::string_view text,
                  CsvIndex& index) {
  if (ScanCsv(text, DialectOf(rows), /*is_last=*/false, index) == 0) return 0;
  return AfterLineEnd(text, index.EndOf(0));
}

}  // namespace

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
      is_csv_(IsCsv(spec.rows())) {
  if (HasHeader(spec.rows())) start_.emplace();
}

absl::Status ResultWriter::Write(std::string_view text) {
  bytes_ += text.size();
  if (!start_) return WriteRecords(text);
  *start_ += text;
  return TakeHeader();
}

absl::Status ResultWriter::TakeHeader() {
  CsvIndex index;
  const size_t size = HeaderSize(spec_.rows(), *start_, index);
  if (size == 0) return absl::OkStatus();
  const std::string text = *std::exchange(start_, std::nullopt);
  const std::string_view header(text.data(), size);
  if (keys_) {
    keys_->NameFirstColumn(
        CellsOf(text, DialectOf(spec_.rows()), index, 0, 0)[0]);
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

absl::Status JoinTables(const StepSpec& spec,
                        const std::vector<std::string>& parts,
                        const std::string& path) {
  MR_ASSIGN_OR_RETURN(const std::unique_ptr<OutputWriter> out,
                      OutputWriter::Create(path, spec.output_codec()));
  CsvIndex index;
  for (const std::string& part : parts) {
    MR_ASSIGN_OR_RETURN(const std::string stored, ReadFile(part));
    std::unique_ptr<ByteSource> source = SourceOf(stored);
    if (auto filter = MakeDecompressor(spec.output_codec()))
      source = Filtered(std::move(filter), std::move(source), part);
    std::string text;
    for (size_t count = kReadBytes; count == kReadBytes;
         text.resize(text.size() - kReadBytes + count)) {
      text.resize(text.size() + kReadBytes);
      MR_ASSIGN_OR_RETURN(count,
                          source->Read(std::span(text).last(kReadBytes)));
    }
    const size_t skipped = &part != parts.data() && HasHeader(spec.rows())
                               ? HeaderSize(spec.rows(), text, index)
                               : 0;
    MR_RETURN_IF_ERROR(out->Write(std::string_view(text).substr(skipped)));
  }
  return out->Commit(Durability::kSynced).status();
}

}  // namespace millrace
