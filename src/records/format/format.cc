#include "records/format/format.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "base/status.h"
#include "records/codec/byte_source.h"
#include "records/codec/encoding.h"
#include "records/codec/packing.h"
#include "records/format/table_layout.h"
#include "text/file_names.h"

namespace millrace {
namespace {

constexpr uint64_t kDefaultRecordLimit = 64 << 20;
constexpr uint64_t kDefaultFileLimit = 1 << 30;
constexpr uint64_t kLargestIndexedRecord = 1 << 30;

absl::Status FitTableOptions(const Traits& traits, InputFormat& format) {
  const auto refuse = absl::InvalidArgumentError;
  const bool is_command = traits.whole_tables();
  const bool has_lines = LinesPerRecord(format) == 1;
  const bool header_is_said = format.header() != InputFormat::UNSAID;
  if (traits.takes_rows() && !has_lines && !IsTable(format)) {
    return refuse(
        "this plugin reads fields, so --records can only be csv, tsv or jsonl");
  }
  if (header_is_said && (format.records() == InputFormat::JSONL ||
                         !(has_lines || IsTable(format)))) {
    return refuse("--header and --no-header are for lines, csv and tsv");
  }
  if (has_lines && (traits.takes_rows() || (is_command && header_is_said))) {
    format.set_records(InputFormat::TABLE);
  } else if (format.records() == InputFormat::JSONL && !traits.takes_rows()) {
    format.set_records(InputFormat::LINES);
  }
  if (!traits.takes_rows() &&
      (!format.decimal_mark().empty() || format.keeps_totals())) {
    return refuse(
        "--decimal and --keep-totals are for a plugin that reads fields");
  }
  if (format.header_line() > 0 && !IsTable(format))
    return refuse("--header-line is for tables");
  if (is_command) format.set_reader(InputFormat::COMMAND);
  if (IsTable(format)) {
    if (format.separator() == "\"")
      return refuse("a quote cannot be a table's --separator");
    if (traits.takes_rows()) format.set_reader(InputFormat::ROW_PLUGIN);
  } else if (!is_command &&
             (!format.separator().empty() || format.no_quotes())) {
    return refuse(
        "--separator and --no-quotes are for tables, but with these settings "
        "the plugin reads no fields");
  }
  return absl::OkStatus();
}

}  // namespace

InputFormat::Records TableKindOfName(std::string_view name) {
  const std::string_view extension = TableExtension(name);
  if (extension.empty()) return InputFormat::TABLE;
  if (extension == ".tsv" || extension == ".tab") return InputFormat::TSV;
  return IsTableName(extension) ? InputFormat::CSV : InputFormat::JSONL;
}

std::string_view RowExtension(const StepSpec& spec) {
  if (!spec.rows().is_output()) return "";
  if (spec.rows().records() == InputFormat::JSONL) return ".jsonl";
  return spec.rows().records() == InputFormat::TSV ? ".tsv" : ".csv";
}

StepSpec AsWritten(StepSpec spec, bool has_rows) {
  if (!spec.rows().may_be_lines() || has_rows) return spec;
  if (spec.rows().is_asked_for()) {
    spec.mutable_rows()->set_has_no_header(true);
  } else {
    spec.clear_rows();
  }
  return spec;
}

std::string_view RecordEnding(const InputFormat& format) {
  switch (format.records()) {
    case InputFormat::FIXED:
    case InputFormat::WHOLE_FILE:
      return "";
    case InputFormat::PARAGRAPHS:
      return "\n\n";
    case InputFormat::DELIMITED:
      return format.delimiter();
    default:
      return "\n";
  }
}

uint64_t MachineRecordLimit() {
  static const uint64_t limit =
      std::min(UsableMemory(), UsableAddressSpace()) / 2;
  return limit;
}

uint64_t RecordLimit(const InputFormat& format) {
  uint64_t limit = format.max_record_bytes();
  if (limit == 0) {
    limit = format.records() == InputFormat::WHOLE_FILE ? kDefaultFileLimit
                                                        : kDefaultRecordLimit;
  }
  if (IsTable(format)) limit = std::min(limit, kLargestIndexedRecord);
  return std::min(limit, MachineRecordLimit());
}

absl::StatusOr<InputFormat> FormatFor(const Traits& traits,
                                      InputFormat chosen) {
  MR_ASSIGN_OR_RETURN(*chosen.mutable_encoding(),
                      CheckEncoding(chosen.encoding()));
  const bool fixed = chosen.records() == InputFormat::FIXED;
  if (traits.whole_file()) {
    if (LinesPerRecord(chosen) != 1 &&
        chosen.records() != InputFormat::WHOLE_FILE) {
      return absl::InvalidArgumentError(
          "this plugin maps whole files, so it takes no other kind of record");
    }
    chosen.set_records(InputFormat::WHOLE_FILE);
  }
  MR_RETURN_IF_ERROR(FitTableOptions(traits, chosen));
  if (!fixed) return chosen;
  if (!chosen.encoding().empty() && chosen.encoding() != kRawEncoding) {
    return absl::InvalidArgumentError(
        "records of a fixed size are binary, so they take no --encoding");
  }
  if (chosen.record_bytes() == 0 ||
      chosen.record_bytes() > RecordLimit(chosen)) {
    return absl::InvalidArgumentError(
        fmt::format("a record must have 1 to {} bytes; see --max-record",
                    RecordLimit(chosen)));
  }
  return chosen;
}

uint64_t EstimateRecordBytes(const Piece& piece) {
  constexpr uint64_t kCompressionRatio = 4;
  const bool compressed = CodecOf(piece.name()) != CODEC_NONE;
  return piece.length() * (compressed ? kCompressionRatio : 1);
}

uint64_t EstimateRecordBytes(const Split& split) {
  uint64_t bytes = 0;
  for (const Piece& piece : split.pieces()) bytes += EstimateRecordBytes(piece);
  return bytes;
}

bool IsPlainText(std::string_view head, bool is_whole_file) {
  return PackingOfContents(head) == nullptr &&
         !HasMacLineEnds(head, is_whole_file) &&
         FindByteOrderMark(head).encoding.empty();
}

bool EachLineStandsAlone(const InputFormat& format, std::string_view name) {
  const std::string& encoding = format.encoding();
  const InputFormat::Records kind = format.records() == InputFormat::TABLE
                                        ? TableKindOfName(name)
                                        : format.records();
  return (LinesPerRecord(format) == 1 || kind == InputFormat::JSONL) &&
         (encoding.empty() || encoding == kUtf8 || encoding == kRawEncoding);
}

absl::StatusOr<bool> CanCut(const StoredFile& file, const InputFormat& format) {
  if (format.records() == InputFormat::WHOLE_FILE ||
      CodecOf(file.name()) != CODEC_NONE) {
    return false;
  }
  const std::string& encoding = format.encoding();
  if (format.records() == InputFormat::FIXED || encoding == kRawEncoding) {
    return true;
  }
  std::string buffer(kHeadBytes, '\0');
  MR_ASSIGN_OR_RETURN(const std::string_view head, file.Read(0, buffer));
  if (PackingOfName(file.name(), head) != nullptr ||
      !IsPlainText(head, head.size() == file.size())) {
    return false;
  }
  return encoding.empty() || encoding == kUtf8 ||
         (FindByteOrderMark(head).bytes.empty() && IsSingleByte(encoding));
}

InputFormat Decoded(InputFormat format) {
  if (format.encoding() != kRawEncoding) format.clear_encoding();
  return format;
}

InputFormat FormatOfHanded(InputFormat format, const Handed& handed) {
  if (handed.is_decoded()) format = Decoded(format);
  const RowFormat& rows = handed.rows();
  const bool is_json = rows.records() == InputFormat::JSONL;
  const bool has_header = rows.is_output() && !is_json && !rows.has_no_header();
  if (format.reader() == InputFormat::TEXT_PLUGIN &&
      LinesPerRecord(format) == 1 &&
      (rows.is_output() || handed.is_decoded())) {
    format.set_header(has_header ? InputFormat::PRESENT : InputFormat::UNSAID);
  }
  if (!IsTable(format) || !rows.is_output()) return format;
  format.set_records(rows.records());
  format.set_separator(std::string(1, DialectOf(rows).separator));
  format.clear_no_quotes();
  format.set_header_line(has_header ? 1 : 0);
  if (format.reader() != InputFormat::ROW_PLUGIN) return format;
  format.set_header(has_header ? InputFormat::PRESENT : InputFormat::ABSENT);
  format.set_keeps_totals(true);
  format.set_has_local_numbers(rows.has_local_numbers());
  if (handed.is_decoded() || format.decimal_mark().empty())
    format.set_decimal_mark(rows.decimal_mark());
  return format;
}

}  // namespace millrace
