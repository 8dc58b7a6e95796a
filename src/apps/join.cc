// Joins two inputs: lines on their first tab-separated field, or rows on the
// fields that `on` names.
//
// A key's values come in input order, so all the left ones come first. They are
// saved, and gone through again for each right one.

#include <millrace/millrace.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tables/row_key.h"

namespace {

constexpr char kLeftMark = '<';

// For each pair of lines with the same key, it writes the left line and then
// the rest of the right one.
class JoinLines {
 public:
  static constexpr uint32_t kInputs = 2;

  JoinLines() {
    if (millrace::CountInMap(kLines) == 0 || millrace::CountInMap(kTabbed) > 0)
      return;
    throw millrace::Refusal(
        "join found no tab in either input. For CSV or JSON lines, name the "
        "key with -D on=FIELD; for "
        "plain lists of keys, give --records tsv --no-header -D on=1");
  }

  // A value is the rest of its line. That starts with a tab or is empty, so a
  // left one can be told by another first byte.
  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    const bool left = chunk.input() == 0;
    lines_.Add();
    if (chunk.text().find('\t') != std::string_view::npos) tabbed_.Add();
    for (const std::string_view line : chunk.Lines()) {
      if (line.empty()) continue;
      const std::string_view key = millrace::Cut(line, '\t').first;
      const std::string_view rest = line.substr(key.size());
      if (left) {
        out.Emit(key, marked_.assign(1, kLeftMark).append(rest));
      } else {
        out.Emit(key, rest);
      }
    }
  }

  void Reduce(std::string_view key, millrace::Values& rests,
              millrace::Output& out) {
    lefts_.Clear();
    for (const std::string_view rest : rests) {
      if (rest.starts_with(kLeftMark)) {
        lefts_.Add(rest.substr(1));
      } else {
        lefts_.ForEach(
            [&](std::string_view left) { out.Line(key, left, rest); });
      }
    }
  }

 private:
  static constexpr char kLines[] = ".chunks";
  static constexpr char kTabbed[] = ".chunks with a tab";

  std::string marked_;
  millrace::SavedValues lefts_;
  millrace::Counter lines_{kLines};
  millrace::Counter tabbed_{kTabbed};
};

class JoinRows {
 public:
  static constexpr uint32_t kInputs = 2;
  static constexpr auto kColumnNeed = millrace::kAllColumns;

  JoinRows() {
    if (on_.fields().empty())
      throw millrace::Refusal("join needs -D on=FIELD,...");
    if (how_ != "inner" && !keeps_left_) {
      throw millrace::Refusal(
          "-D how: expected inner, left, full or anti, not \"" + how_ + "\"");
    }
    const std::vector<std::string> left = millrace::InputColumns(0);
    const std::vector<std::string> right = millrace::InputColumns(1);
    std::vector<millrace::Cells::Column> lefts;
    lefts.reserve(left.size());
    for (const std::string& name : left) lefts.push_back({lefts.size(), name});
    std::set<std::optional<size_t>> shared;
    for (const millrace::Field& field : on_.fields()) {
      if (key_columns_.emplace_back(field.ColumnIn(0)))
        shared.insert(field.ColumnIn(1));
    }
    std::vector<millrace::Cells::Column> others;
    const std::set<std::string> in_left(left.begin(), left.end());
    std::set<std::string> taken = in_left;
    taken.insert(right.begin(), right.end());
    for (size_t i = 0; i < right.size() && !is_anti_; ++i) {
      if (shared.contains(i)) continue;
      std::string name = right[i];
      if (in_left.contains(name)) {
        while (!taken.insert(name).second) name += "_right";
      }
      others.push_back({i, name});
    }
    left_.emplace(0, lefts);
    right_.emplace(1, others);
  }

  std::vector<std::string> Columns() const {
    std::vector<std::string> names = left_->names();
    names.insert(names.end(), right_->names().begin(), right_->names().end());
    return names;
  }

  // A row with an empty field in its key matches nothing, as in SQL. All those
  // get the empty key. A right value is a mark, the key's cells if they may be
  // needed, and the other cells.
  void Map(const millrace::Row& row, millrace::Emitter& out) {
    const bool is_left = row.input() == 0;
    const bool has_key = std::ranges::none_of(
        on_.fields(), [&](auto& field) { return row[field].text().empty(); });
    if (!has_key && !(is_left ? keeps_left_ : keeps_right_)) return;
    value_.assign(1, is_left ? kLeftMark : '>');
    if (!is_left && keeps_right_) {
      key_cells_.Clear();
      for (const millrace::Field& field : on_.fields()) {
        const char type = static_cast<char>('0' + row[field].type());
        key_cells_.Add(std::string_view(&type, 1)).Add(row[field].text());
      }
      value_.append(key_cells_.EndGroup());
    }
    out.Emit(has_key ? on_.Of(row) : "",
             value_.append(row[is_left ? *left_ : *right_]));
  }

  void Reduce(std::string_view key, millrace::Values& values,
              millrace::RowOutput& out) {
    const auto write_alone = [&](std::string_view left) {
      out.Add(*left_, left);
      for (size_t i = 0; i < right_->names().size(); ++i) out.Add(std::nullopt);
      out.EndRow();
    };
    lefts_.Clear();
    bool is_matched = false;
    for (const std::string_view value : values) {
      if (value[0] != kLeftMark) {
        is_matched = true;
        if (!is_anti_) WriteMatches(value.substr(1), out);
      } else if (key.empty()) {
        write_alone(value.substr(1));
      } else {
        lefts_.Add(value.substr(1));
      }
    }
    if (keeps_left_ && !is_matched) lefts_.ForEach(write_alone);
  }

 private:
  void WriteMatches(std::string_view right, millrace::RowOutput& out) {
    if (keeps_right_) {
      const auto [key_cells, others] = millrace::Cut(right, '\0');
      right = others;
      if (lefts_.empty()) WriteRightAlone(key_cells, right, out);
    }
    lefts_.ForEach([&](std::string_view left) {
      out.Add(*left_, left).Add(*right_, right).EndRow();
    });
  }

  // Of the left's columns, it has those of the key.
  void WriteRightAlone(std::string_view key_cells, std::string_view right,
                       millrace::RowOutput& out) {
    millrace::KeyReader parts(key_cells);
    cells_.assign(left_->names().size(), {{}, millrace::Cell::kNull});
    for (const std::optional<size_t>& column : key_columns_) {
      const auto type = static_cast<millrace::Cell::Type>(
          parts.Next<std::string_view>()[0] - '0');
      const millrace::Cell cell(parts.Next<std::string_view>(), type);
      if (column) cells_[*column] = cell;
    }
    for (const millrace::Cell& cell : cells_) out.Add(cell);
    out.Add(*right_, right).EndRow();
  }

  apps::RowKey on_{"on"};
  const std::string how_ = millrace::Setting("how", "inner");
  const bool is_anti_ = how_ == "anti";
  const bool keeps_right_ = how_ == "full";
  const bool keeps_left_ = how_ == "left" || is_anti_ || keeps_right_;
  std::optional<millrace::Cells> left_;
  std::optional<millrace::Cells> right_;
  std::vector<std::optional<size_t>> key_columns_;  // In the left.
  millrace::Key key_cells_;
  std::vector<millrace::Cell> cells_;
  std::string value_;
  millrace::SavedValues lefts_;
};

}  // namespace

MILLRACE_FORMS(millrace::Form<JoinRows>("on=*"),
               millrace::Form<JoinRows>("how=*"), millrace::Form<JoinLines>());
MILLRACE_HELP(
    "Joins two inputs: lines on what precedes their first tab, or the rows of "
    "CSV, TSV or JSON-lines files.");
MILLRACE_SETTINGS({"on", "FIELD,... that rows must agree in"},
                  {"how", "with on: inner (the default), left, full or anti"});
