#include "program/python/python_input.h"

#include <fmt/format.h>

#include <set>
#include <span>
#include <string>

#include "base/log.h"
#include "base/status.h"
#include "base/unaligned.h"
#include "millrace/records.h"
#include "text/column_names.h"

namespace millrace {
namespace {

// Faster than AddCell, for bytes that are padded.
void AddPadded(uint32_t kind, const char* data, size_t size,
               wire::Buffer& out) {
  const wire::CellHead head = {static_cast<uint32_t>(size), kind};
  char* const at = out.Extend(sizeof head + size);
  std::memcpy(at, &head, sizeof head);
  CopyPadded(at + sizeof head, data, size);
}

void AddValue(const Pair& pair, wire::Buffer& out) {
  if (IsNumber(pair)) return out.AddNumber(pair.number);
  AddPadded(wire::kValue, pair.value, pair.value_size, out);
}

absl::Status AddColumnNames(const Chunk& chunk, const PythonStep& step,
                            wire::Buffer& out) {
  const std::vector<std::string> columns(chunk.layout->columns().begin(),
                                         chunk.layout->columns().end());
  std::set<std::string_view> seen;
  out.AddNumber(std::ssize(columns));
  for (const std::string& name : columns) {
    // Spreadsheets leave nameless columns at the end.
    if (!name.empty() && !seen.insert(name).second) {
      return BadInput(View(chunk.file),
                      fmt::format("it has several columns named {}, and a dict "
                                  "would keep only one; choose others with "
                                  "fields=, or give --no-header",
                                  Quoted(name)));
    }
    out.AddCell(wire::kText, name);
  }
  // The reader has refused a field that is not exactly one column.
  for (const std::string& field : step.fields())
    out.AddCell(wire::kText, columns[FindColumns(columns, field).at(0)]);
  return absl::OkStatus();
}

absl::Status AddRows(const Chunk& chunk, const PythonStep& step,
                     wire::Buffer& out) {
  const wire::CellKind shape = !step.keeps_whole_rows() ? wire::kFields
                               : chunk.layout->records() == InputFormat::JSONL
                                   ? wire::kJsonRows
                                   : wire::kCsvRows;
  out.AddCell(shape, View(chunk.file));
  if (shape == wire::kCsvRows)
    MR_RETURN_IF_ERROR(AddColumnNames(chunk, step, out));
  const size_t named = step.fields_size();
  for (size_t row = 0; row < chunk.record_count; ++row) {
    const MrBytes record = chunk.record_views[row];
    const MrField* const fields = chunk.fields + row * chunk.field_count;
    if (shape == wire::kJsonRows) {
      AddPadded(MR_FIELD_JSON, record.data, record.size, out);
    } else if (shape == wire::kCsvRows) {
      const MrField& all = fields[named];
      for (size_t at = 0; at < all.size; at += sizeof(MrField)) {
        const auto cell = Load<MrField>(all.data + at);
        AddPadded(cell.kind, cell.data, cell.size, out);
      }
    }
    for (const MrField& field : std::span(fields, named)) {
      const bool is_missing =
          field.kind == MR_FIELD_NULL && field.data == record.data;
      AddPadded(is_missing ? wire::kMissing : field.kind, field.data,
                field.size, out);
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<WantedField> FieldsWantedBy(const PythonStep& step) {
  std::vector<WantedField> wanted;
  for (const std::string& name : step.fields())
    wanted.push_back({.names = {name}, .must_occur = !step.stops_early()});
  if (step.keeps_whole_rows())
    wanted.push_back({.kind = WantedField::Kind::kEachCell});
  return wanted;
}

absl::Status AddChunk(const Chunk& chunk, const PythonStep& step,
                      wire::Buffer& out) {
  if (chunk.pairs != nullptr) {
    out.AddCell(wire::kItems, "");
    for (const Pair& pair : std::span(chunk.pairs, chunk.pair_count))
      AddValue(pair, out);
  } else if (step.records() == PythonStep::ROWS) {
    return AddRows(chunk, step, out);
  } else {
    out.AddCell(
        chunk.record_bytes > 0 ? wire::kBinaryRecords : wire::kTextRecords,
        View(chunk.file));
    for (const std::string_view record : sdk::Records(chunk))
      AddPadded(wire::kText, record.data(), record.size(), out);
  }
  return absl::OkStatus();
}

absl::Status AddGroups(GroupSource& groups, bool with_keys, wire::Buffer& out) {
  while (out.size() < wire::kBatchBytes) {
    MR_ASSIGN_OR_RETURN(const Groups batch, groups.Next());
    if (batch.count == 0) break;
    for (size_t i = 0; i < batch.count; ++i) {
      const Pair& pair = batch.pairs[i];
      if (with_keys && batch.starts[i] != 0)
        AddPadded(wire::kKey, pair.key, pair.key_size, out);
      AddValue(pair, out);
    }
  }
  return absl::OkStatus();
}

}  // namespace millrace
