#include "records/rows/row_reader.h"

#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "records/codec/encoding.h"
#include "records/format/format.h"
#include "records/rows/csv_rows.h"
#include "records/rows/json_rows.h"
#include "records/rows/json_walker.h"
#include "spdlog/fmt/fmt.h"

namespace millrace {
namespace {

// Empty unless the chunk's first line is JSON.
std::string DescribeFirstLine(const Chunk& chunk, RowBatch& batch) {
  std::string_view lines = View(chunk.text);
  std::vector<JsonWalker::Member> members;
  const std::string_view line = TakeJsonLine(lines);
  if (line.empty()) return "";
  JsonWalker::Create({})->Walk(line, nullptr, &members, batch);
  std::vector<std::string> keys;
  keys.reserve(members.size());
  for (const JsonWalker::Member& member : members)
    keys.emplace_back(member.name);
  return fmt::format("a line of {} has the keys {}", View(chunk.file),
                     ListColumns(keys));
}

}  // namespace

RowReader::RowReader(ChunkSource& source, const StepSpec& spec,
                     const Task& task, std::span<const WantedField> wanted,
                     const Traits& traits)
    : source_(source),
      spec_(spec),
      task_(task),
      wanted_(wanted),
      tells_inputs_apart_(traits.inputs() > 0),
      csv_(MakeCsvParser(spec.input_format())),
      json_(MakeJsonParser()),
      batch_(wanted.size(), RecordsInBatch(traits)) {}

absl::StatusOr<const Chunk*> RowReader::Next() {
  chunk_.first_record += batch_.records().size();
  batch_.Clear();
  if (parser_ != nullptr) parser_->Fill(batch_);
  while (batch_.records().empty()) {
    MR_ASSIGN_OR_RETURN(const Chunk* next, source_.Next());
    if (next == nullptr) {
      parser_ = nullptr;
      return nullptr;
    }
    const bool is_new_piece = parser_ == nullptr || next->piece != chunk_.piece;
    const uint64_t rows_before = is_new_piece ? 0 : chunk_.first_record;
    if (is_new_piece) MR_RETURN_IF_ERROR(StartPiece(*next));
    chunk_ = *next;
    chunk_.first_record = rows_before;
    parser_->StartChunk(*next);
    parser_->Fill(batch_);
  }
  const std::span<const MrBytes> records = batch_.records();
  chunk_.text = Bytes(
      {records.front().data, records.back().data + records.back().size + 1});
  chunk_.record_views = records.data();
  chunk_.records = chunk_.record_count = records.size();
  chunk_.fields = batch_.fields();
  chunk_.field_count = wanted_.size();
  chunk_.flaws = batch_.flaws();
  return &chunk_;
}

absl::Status RowReader::StartPiece(const Chunk& first) {
  const uint32_t number = tells_inputs_apart_ ? first.input : 0;
  const auto [place, is_new] = inputs_.try_emplace(number);
  Input& input = place->second;
  if (is_new) {
    input.plan = {
        .wanted = wanted_,
        .input = number,
        .row_format = AbiRowFormat(spec_.rows()),
        .checks_utf8 = spec_.input_format().encoding() != kRawEncoding,
        .seen = std::vector<uint8_t>(wanted_.size())};
    if (std::cmp_less(number, task_.columns_size())) {
      const Columns& columns = task_.columns(static_cast<int>(number));
      input.plan.columns.assign(columns.names().begin(), columns.names().end());
    }
  }
  const bool is_json = first.layout->records() == InputFormat::JSONL;
  if (is_json && input.first_json.empty())
    input.first_json = DescribeFirstLine(first, batch_);
  parser_ = is_json ? json_.get() : csv_.get();
  return parser_->StartPiece(first, input.plan);
}

void RowReader::AddSightings(Success& success) const {
  for (const auto& [number, input] : inputs_) {
    for (size_t i = 0; i < wanted_.size(); ++i) {
      const WantedField& wanted = wanted_[i];
      const bool is_seen = input.plan.seen[i] != 0;
      if (wanted.kind != WantedField::Kind::kField || !wanted.IsFor(number) ||
          (!is_seen && input.first_json.empty())) {
        continue;
      }
      if (!wanted.must_occur) {
        if (!is_seen)
          success.add_warnings(
              fmt::format("no line so far has the field {}; {}",
                          Quoted(wanted.names[0]), input.first_json));
        continue;
      }
      Sighting& sighting = *success.add_sightings();
      sighting.set_input(number);
      sighting.set_field(wanted.names[0]);
      if (is_seen) continue;
      sighting.set_complaint(fmt::format("no line has the field {}; {}",
                                         Quoted(wanted.names[0]),
                                         input.first_json));
    }
  }
}

}  // namespace millrace
