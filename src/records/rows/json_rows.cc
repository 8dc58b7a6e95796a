#include "records/rows/json_rows.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/log.h"
#include "millrace/cell_text.h"
#include "records/rows/json_walker.h"
#include "spdlog/fmt/fmt.h"

namespace millrace {
namespace {

class JsonParser final : public RowParser {
 public:
  absl::Status StartPiece(const Chunk& /*first*/, RowPlan& plan) override {
    if (std::exchange(plan_, &plan) == &plan) return absl::OkStatus();
    std::vector<std::string> paths(plan.wanted.size());
    copies_.clear();
    needs_members_ = false;
    for (size_t i = 0; i < paths.size(); ++i) {
      const WantedField& wanted = plan.wanted[i];
      if (!wanted.IsFor(plan.input)) continue;
      if (wanted.kind == WantedField::Kind::kField) {
        paths[i] = wanted.names[0];
      } else if (wanted.kind != WantedField::Kind::kEachCell) {
        copies_.push_back({i, sdk::detail::JsonKeys(wanted.names)});
        needs_members_ |= !IsVerbatim(wanted);
      }
    }
    walker_ = JsonWalker::Create(paths);
    column_of_.clear();
    for (size_t i = 0; i < plan.columns.size(); ++i)
      column_of_.emplace(plan.columns[i], i);
    return absl::OkStatus();
  }

  void StartChunk(const Chunk& chunk) override {
    walker_->Expect(lines_ = View(chunk.text));
  }

  void Fill(RowBatch& batch) override {
    const size_t width = plan_->wanted.size();
    for (std::string_view line;
         !batch.IsFull() && !(line = TakeJsonLine(lines_)).empty();) {
      MrField* const fields = batch.AddRow(line);
      // No field that is found starts where the line does.
      std::fill_n(fields, width, FieldOf(line.substr(0, 0), MR_FIELD_NULL));
      members_.clear();
      const std::string_view problem = walker_->Walk(
          line, fields, needs_members_ ? &members_ : nullptr, batch);
      if (!problem.empty()) [[unlikely]] {
        batch.AddFlaw(fmt::format("{}: {}", problem, Quoted(line)));
        continue;
      }
      for (size_t i = 0; i < width; ++i)
        plan_->seen[i] |= fields[i].data != line.data() ? 1 : 0;
      if (needs_members_) PlaceMembers();
      for (const Copy& copy : copies_)
        fields[copy.wanted] = Copied(line, copy, batch);
    }
  }

 private:
  struct Copy {
    size_t wanted;
    std::vector<std::string> json_keys;
  };

  bool writes_json() const { return sdk::detail::IsJson(plan_->row_format); }
  bool IsVerbatim(const WantedField& wanted) const {
    return wanted.kind == WantedField::Kind::kWholeRow && writes_json();
  }

  void PlaceMembers() {
    by_column_.assign(plan_->columns.size(), nullptr);
    size_t guess = 0;  // Keys mostly come in one order.
    for (const JsonWalker::Member& member : members_) {
      if (guess >= by_column_.size() || plan_->columns[guess] != member.name) {
        const auto found = column_of_.find(member.name);
        if (found == column_of_.end()) continue;
        guess = found->second;
      }
      by_column_[guess++] = &member;
    }
  }

  // A key that the line lacks stays out of JSON.
  MrField Copied(std::string_view line, const Copy& copy, RowBatch& batch) {
    const WantedField& wanted = plan_->wanted[copy.wanted];
    if (IsVerbatim(wanted)) {
      const std::string_view inner = line.substr(1, line.size() - 2);
      return FieldOf(inner.find_first_not_of(" \t\r") == std::string_view::npos
                         ? inner.substr(0, 0)
                         : inner,
                     MR_FIELD_TEXT);
    }
    cells_.clear();
    for (size_t i = 0; i < wanted.sources.size(); ++i) {
      const JsonWalker::Member* member = by_column_[wanted.sources[i]];
      if (!writes_json()) {
        if (i > 0) cells_ += sdk::detail::SeparatorOf(plan_->row_format);
        if (member == nullptr) continue;
        sdk::detail::AppendCell({member->value.data, member->value.size},
                                member->value.kind, plan_->row_format, cells_);
      } else if (member != nullptr) {
        if (!cells_.empty()) cells_ += ',';
        cells_.append(copy.json_keys[i]).append(member->spelling);
      }
    }
    return batch.Keep(cells_, MR_FIELD_TEXT);
  }

  RowPlan* plan_ = nullptr;
  std::unique_ptr<JsonWalker> walker_;
  std::vector<Copy> copies_;
  bool needs_members_ = false;
  std::unordered_map<std::string_view, size_t> column_of_;

  std::string_view lines_;
  std::vector<JsonWalker::Member> members_;
  std::vector<const JsonWalker::Member*> by_column_;
  std::string cells_;
};

}  // namespace

std::unique_ptr<RowParser> MakeJsonParser() {
  return std::make_unique<JsonParser>();
}

std::string_view TakeJsonLine(std::string_view& lines) {
  const auto is_blank = [](char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
  };
  while (!lines.empty() && is_blank(lines.front())) lines.remove_prefix(1);
  std::string_view line = lines.substr(0, lines.find('\n'));
  lines.remove_prefix(line.size());
  while (!line.empty() && is_blank(line.back())) line.remove_suffix(1);
  return line;
}

}  // namespace millrace
