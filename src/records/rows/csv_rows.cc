#include "records/rows/csv_rows.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "base/log.h"
#include "base/status.h"
#include "millrace/cell_text.h"
#include "millrace/decimal.h"
#include "records/format/head_rows.h"
#include "records/format/table_layout.h"
#include "records/rows/json_walker.h"
#include "spdlog/fmt/fmt.h"
#include "text/column_names.h"
#include "text/csv_scan.h"

namespace millrace {
namespace {

constexpr size_t kNoColumn = SIZE_MAX;

class CsvParser final : public RowParser {
 public:
  explicit CsvParser(const InputFormat& format) : format_(format) {}

  absl::Status StartPiece(const Chunk& first, RowPlan& plan) override {
    plan_ = &plan;
    const TableLayout& layout = *first.layout;
    separator_ = static_cast<char>(layout.separator());
    const std::vector<std::string> columns(layout.columns().begin(),
                                           layout.columns().end());
    width_ = columns.size();
    layout_ = &layout;
    has_spaces_ = layout.has_spaces();
    if (plan.checks_utf8 && !IsUtf8(layout.header()))
      return BadInput(View(first.file), kNotUtf8);
    picks_.clear();
    copies_.clear();
    each_cell_.reset();
    for (size_t i = 0; i < plan.wanted.size() && width_ > 0; ++i) {
      const WantedField& wanted = plan.wanted[i];
      if (wanted.kind == WantedField::Kind::kEachCell) {
        each_cell_ = i;
        continue;
      }
      if (wanted.kind != WantedField::Kind::kField) {
        if (wanted.IsFor(plan.input)) copies_.push_back(PlanCopy(i, columns));
        continue;
      }
      if (!wanted.IsFor(plan.input)) continue;
      const std::vector<size_t> found = FindColumns(columns, wanted.names[0]);
      if (found.size() != 1)
        return BadInput(View(first.file),
                        Complain(wanted.names[0], found, columns, layout));
      picks_.push_back(
          {i, found[0], layout.field_kinds(static_cast<int>(found[0]))});
      plan.seen[i] = 1;
    }
    if (picks_.empty() && !layout.doubt().empty())
      return BadInput(View(first.file), layout.doubt());
    return absl::OkStatus();
  }

  void StartChunk(const Chunk& chunk) override {
    text_ = View(chunk.text);
    index_ = chunk.csv;
    flaws_ = chunk.flaws;
    odd_ = index_->odd;
    record_ = start_ = 0;
    is_utf8_ = !plan_->checks_utf8 || IsUtf8(text_);
  }

  void Fill(RowBatch& batch) override {
    // The compiler cannot keep members in registers while fields are stored.
    const std::string_view chunk = text_;
    const std::span<const uint32_t> through(index_->fields_through.data(),
                                            index_->records);
    const uint32_t* const all_ends = index_->field_ends.data();
    const std::span<const Pick> picks = picks_;
    const size_t width = is_utf8_ ? width_ : 0;  // So that each row is checked.
    const bool has_other_inputs =
        picks_.size() + copies_.size() < plan_->wanted.size();
    size_t number = record_;
    size_t start = start_;
    for (uint32_t first = number > 0 ? through[number - 1] : 0;
         number < through.size() && !batch.IsFull();
         first = through[number++]) {
      const size_t count = through[number] - first;
      const Record record = {all_ends + first, start};
      const size_t end = record.ends[count - 1];
      const std::string_view text(&chunk[start], end - start);
      start = AfterLineEnd(chunk, end);
      const bool is_odd = !odd_.empty() && odd_.front().record == number;
      if (count != width || text.size() < count || is_odd || MayBeTotals(text))
          [[unlikely]] {
        if (is_odd) odd_ = odd_.subspan(1);
        record_ = number;
        if (!CheckUnusual(record, text, count, batch)) continue;
      }
      MrField* const fields = batch.AddRow(text);
      if (has_other_inputs)
        std::fill_n(fields, plan_->wanted.size(),
                    FieldOf(text.substr(0, 0), MR_FIELD_NULL));
      for (const Pick& pick : picks)
        fields[pick.wanted] =
            Unquoted(Raw(record, pick.column), pick.kind, batch);
      for (const Copy& copy : copies_)
        fields[copy.wanted] = Copied(record, copy, is_odd, batch);
      if (each_cell_) fields[*each_cell_] = EachCell(record, batch);
    }
    record_ = number;
    start_ = start;
  }

 private:
  struct Record {
    const uint32_t* ends;
    size_t start;
  };

  struct Pick {
    size_t wanted;
    size_t column;
    uint32_t kind;
  };

  struct Copy {
    size_t wanted;
    std::vector<size_t> columns;
    std::vector<std::string> json_keys;
    bool keeps_spelling;  // The output is separated and quoted as the file is.
    bool is_one_run;      // The columns are neighbours, in order.
  };

  static std::string Complain(const std::string& name,
                              const std::vector<size_t>& found,
                              const std::vector<std::string>& columns,
                              const TableLayout& layout) {
    const std::string hint =
        !layout.doubt().empty() ? " (" + layout.doubt() + ")"
        : columns.size() == 1 ? " (if that is several, give --separator; if a "
                                "title, --header-line)"
                              : "";
    return fmt::format("it has {} {}; its columns are {}{}",
                       found.empty() ? "no column" : "several columns named",
                       Quoted(name), ListColumns(columns), hint);
  }

  Copy PlanCopy(size_t index, const std::vector<std::string>& own) const {
    const WantedField& wanted = plan_->wanted[index];
    const bool is_json = sdk::detail::IsJson(plan_->row_format);
    Copy copy = {index};
    if (wanted.kind == WantedField::Kind::kWholeRow && is_json) {
      for (size_t i = 0; i < own.size(); ++i) copy.columns.push_back(i);
      copy.json_keys = sdk::detail::JsonKeys(own);
      return copy;
    }
    std::vector<size_t> column_at(plan_->columns.size() + 1, kNoColumn);
    const std::vector<size_t> places =
        MatchColumns(own, plan_->columns, /*exact=*/false);
    for (size_t i = 0; i < own.size(); ++i) column_at[places[i]] = i;
    for (const size_t source : wanted.sources)
      copy.columns.push_back(column_at[source]);
    if (is_json) copy.json_keys = sdk::detail::JsonKeys(wanted.names);
    copy.keeps_spelling =
        !is_json && !format_.no_quotes() && !has_spaces_ &&
        sdk::detail::SeparatorOf(plan_->row_format)[0] == separator_;
    copy.is_one_run =
        !copy.columns.empty() && copy.columns[0] != kNoColumn &&
        std::ranges::adjacent_find(copy.columns, [](size_t a, size_t b) {
          return b != a + 1;
        }) == copy.columns.end();
    return copy;
  }

  // By its first four letters, in any case. It is cheap enough for every row.
  static bool MayBeTotals(std::string_view text) {
    const auto letters = [](const char* at) {
      uint32_t four = 0;
      std::memcpy(&four, at, sizeof four);
      return four | 0x20202020;
    };
    const uint32_t start = letters(text.data() + (*text.data() == '"' ? 1 : 0));
    return start == letters("tota") || start == letters("gran") ||
           start == letters("subt");
  }

  // A label and numbers, with a gap where the other rows have text.
  bool IsTotals(const Record& record, RowBatch& batch) {
    const auto cell = [&](size_t column) {
      const MrField field = Unquoted(Raw(record, column), MR_FIELD_TEXT, batch);
      return sdk::detail::WithoutBlanks({field.data, field.size});
    };
    if (!IsTotalLabel(cell(0))) return false;
    bool has_number = false;
    for (size_t column = 1; column < width_; ++column) {
      if (cell(column).empty()) continue;
      has_number = IsNumberCell(std::string(cell(column)));
      if (!has_number) return false;
    }
    return has_number &&
           std::ranges::any_of(layout_->text_columns(), [&](size_t column) {
             return cell(column).empty();
           });
  }

  // Whether the record is a row after all. If not, it is blank or gets a flaw.
  [[gnu::noinline]] bool CheckUnusual(const Record& record,
                                      std::string_view text, size_t count,
                                      RowBatch& batch) {
    std::string flaw;
    if (!flaws_.empty() && flaws_.front().record == record_) {
      flaw = flaws_.front().message;
      flaws_ = flaws_.subspan(1);
    } else if (text.size() < count ||
               (count != width_ &&
                text.find_first_not_of(std::string{' ', '\t', separator_}) ==
                    std::string_view::npos)) {
      return false;
    } else if (count != width_) {
      flaw = fmt::format(
          "the row has {} field{}, and the {} has {}, with {} between them: {}",
          count, count == 1 ? "" : "s",
          format_.header() == InputFormat::ABSENT ? "first" : "header", width_,
          NameOfSeparator(separator_), Quoted(text));
    } else if (!is_utf8_ && !IsUtf8(text)) {
      flaw = kNotUtf8;
    } else if (MayBeTotals(text) && IsTotals(record, batch)) {
      flaw = fmt::format(
          "the row looks like the totals of others, which would then count "
          "twice; if it is data, "
          "give --keep-totals: {}",
          Quoted(text));
    } else {
      return true;
    }
    batch.AddRow(text);
    batch.AddFlaw(std::move(flaw));
    return false;
  }

  // The columns from `first` to `last`, as they are written.
  std::string_view Raw(const Record& record, size_t first, size_t last) const {
    const size_t start = first > 0 ? record.ends[first - 1] + 1 : record.start;
    return {&text_[start], record.ends[last] - start};
  }
  std::string_view Raw(const Record& record, size_t column) const {
    const std::string_view raw = Raw(record, column, column);
    return has_spaces_ && column > 0 && raw.starts_with(' ') ? raw.substr(1)
                                                             : raw;
  }

  MrField Unquoted(std::string_view raw, uint32_t kind, RowBatch& batch) {
    return *raw.data() != '"' || format_.no_quotes()
               ? FieldOf(raw, kind)
               : WithoutQuotes(raw, kind, batch);
  }

  [[gnu::noinline]] MrField WithoutQuotes(std::string_view raw, uint32_t kind,
                                          RowBatch& batch) {
    if (raw.find('"', 1) == raw.size() - 1)
      return FieldOf(raw.substr(1, raw.size() - 2), kind);
    unquoted_.clear();
    AppendUnquoted(raw, unquoted_);
    return batch.Keep(unquoted_, kind);
  }

  [[gnu::noinline]] MrField EachCell(const Record& record, RowBatch& batch) {
    row_.resize(width_);
    for (size_t column = 0; column < width_; ++column)
      row_[column] = Unquoted(Raw(record, column), MR_FIELD_TEXT, batch);
    return batch.Keep(
        {reinterpret_cast<const char*>(row_.data()), width_ * sizeof(MrField)},
        MR_FIELD_TEXT);
  }

  MrField Copied(const Record& record, const Copy& copy, bool is_odd,
                 RowBatch& batch) {
    const bool as_it_is = copy.keeps_spelling && !is_odd;
    if (as_it_is && copy.is_one_run)
      return FieldOf(Raw(record, copy.columns.front(), copy.columns.back()),
                     MR_FIELD_TEXT);
    cells_.clear();
    for (size_t i = 0; i < copy.columns.size(); ++i) {
      if (i > 0) cells_ += sdk::detail::SeparatorOf(plan_->row_format)[0];
      if (!copy.json_keys.empty()) cells_ += copy.json_keys[i];
      if (copy.columns[i] == kNoColumn) {
        sdk::detail::AppendCell("", MR_FIELD_NULL, plan_->row_format, cells_);
      } else if (as_it_is) {
        cells_ += Raw(record, copy.columns[i]);
      } else {
        const MrField cell =
            Unquoted(Raw(record, copy.columns[i]), MR_FIELD_TEXT, batch);
        sdk::detail::AppendCell({cell.data, cell.size}, cell.kind,
                                plan_->row_format, cells_);
      }
    }
    return batch.Keep(cells_, MR_FIELD_TEXT);
  }

  const InputFormat& format_;

  // Of the piece.
  RowPlan* plan_ = nullptr;
  char separator_ = ',';
  const TableLayout* layout_ = nullptr;
  bool has_spaces_ = false;
  size_t width_ = 0;
  std::vector<Pick> picks_;
  std::vector<Copy> copies_;
  std::optional<size_t> each_cell_;

  // Of the chunk, or what is left of it.
  std::string_view text_;
  const CsvIndex* index_ = nullptr;
  std::span<const Flaw> flaws_;
  std::span<const CsvIndex::Odd> odd_;
  bool is_utf8_ = true;
  size_t record_ = 0;
  size_t start_ = 0;

  std::string unquoted_;
  std::string cells_;
  std::vector<MrField> row_;
};

}  // namespace

std::unique_ptr<RowParser> MakeCsvParser(const InputFormat& format) {
  return std::make_unique<CsvParser>(format);
}

std::string ListColumns(std::span<const std::string> columns) {
  constexpr size_t kMostShown = 40;
  std::string list;
  for (const std::string& column :
       columns.first(std::min(columns.size(), kMostShown))) {
    list += (list.empty() ? "" : ", ") + Quoted(column);
  }
  if (columns.size() > kMostShown)
    list += fmt::format(" and {} more", columns.size() - kMostShown);
  return list.empty() ? "none" : list;
}

}  // namespace millrace
