#include "program/python/row_writer.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/status.h"
#include "millrace/cell_text.h"
#include "program/python/wire.h"

namespace millrace {
namespace {

template <typename Visit>
void ForEachName(std::string_view key, Visit visit) {
  for (key.remove_prefix(sizeof wire::kRowMark); !key.empty();) {
    const std::string_view name = key.substr(0, key.find('\0'));
    visit(name);
    key.remove_prefix(name.size() + 1);
  }
}

// Removes the first cell of `line`, which the interpreter has spelled.
std::string_view TakeSpelledCell(std::string_view& line, char separator) {
  size_t size = 0;
  for (bool is_quoted = false;
       size < line.size() && (is_quoted || line[size] != separator); ++size) {
    is_quoted ^= line[size] == '"';
  }
  const std::string_view cell = line.substr(0, size);
  line.remove_prefix(std::min(size + 1, line.size()));
  return cell;
}

// Puts the cells of each row under the job's columns.
class RowArranger {
 public:
  RowArranger(const Columns& columns, uint32_t row_format)
      : is_json_(sdk::detail::IsJson(row_format)),
        separator_(sdk::detail::SeparatorOf(row_format)[0]) {
    for (const std::string& name : columns.names()) {
      column_of_.emplace(name, column_of_.size());
      full_key_.append(name).push_back('\0');
    }
  }

  std::string Header() const {
    std::string out;
    if (is_json_ || column_of_.empty()) return out;
    ForEachName(full_key_, [&](std::string_view name) {
      sdk::detail::AppendHeaderCell(name, out);
      out += separator_;
    });
    out.back() = '\n';
    return out == "\n" ? "\"\"\n" : out;  // A blank line would be passed over.
  }

  void AppendRow(const Pair& row, std::string& out) {
    const size_t start = out.size();
    if (is_json_ || KeyOf(row) == full_key_) {
      out += ValueOf(row);
    } else {
      AppendRearranged(row, out);
    }
    // A row of only separators would be read as a blank one.
    const bool is_blank = !is_json_ && out.size() - start < column_of_.size();
    out += is_blank ? "\"\"\n" : "\n";
  }

 private:
  void AppendRearranged(const Pair& row, std::string& out) {
    cells_.assign(column_of_.size(), "");
    std::string_view line = ValueOf(row);
    ForEachName(KeyOf(row), [&](std::string_view name) {
      cells_[column_of_.at(name)] = TakeSpelledCell(line, separator_);
    });
    for (const std::string_view cell : cells_) out.append(cell) += separator_;
    out.pop_back();
  }

  const bool is_json_;
  const char separator_;
  std::string full_key_{wire::kRowMark};
  std::map<std::string_view, size_t> column_of_;
  std::vector<std::string_view> cells_;
};

class RowWriter final : public Program {
 public:
  explicit RowWriter(ProgramIdentity identity)
      : identity_(std::move(identity)) {}

  const ProgramIdentity& identity() const override { return identity_; }

  absl::Status BeginTask(TaskContext& context) override {
    context_ = &context;
    return absl::OkStatus();
  }
  void EndTask() override {}

  absl::Status MapToOutput(ChunkSource& input, ByteSink& out) override {
    const auto& found = context_->task.columns();
    const Columns& columns =
        found.empty() ? Columns::default_instance() : found[0];
    RowArranger rows(columns, AbiRowFormat(context_->spec.rows()));
    if (!columns.names().empty()) out.NameFirstColumn(columns.names(0));
    for (std::string text = rows.Header();; text.clear()) {
      MR_ASSIGN_OR_RETURN(const Chunk* chunk, input.Next());
      if (chunk == nullptr) return out.Write(text);
      for (const Pair& pair : std::span(chunk->pairs, chunk->pair_count)) {
        if (pair.key_size > 0) {
          rows.AppendRow(pair, text);
        } else if (found.empty()) {
          text.append(ValueOf(pair)) += '\n';
        } else {
          return absl::InvalidArgumentError(
              "write() got both dicts and other records, such as " +
              Quoted(ValueOf(pair)));
        }
      }
      MR_RETURN_IF_ERROR(out.Write(text));
    }
  }

  absl::Status Map(ChunkSource& /*input*/, PairSink& /*out*/) override {
    return OnlyWrites();
  }
  absl::Status Reduce(GroupSource& /*input*/, ByteSink& /*out*/) override {
    return OnlyWrites();
  }

 private:
  static absl::Status OnlyWrites() {
    return absl::UnimplementedError("this step only writes rows");
  }

  const ProgramIdentity identity_;
  TaskContext* context_ = nullptr;
};

}  // namespace

void ColumnFinder::Add(std::span<const Pair> rows) {
  for (const Pair& row : rows) {
    if (row.key_size == 0 || KeyOf(row) == last_key_) continue;
    last_key_ = KeyOf(row);
    if (!context_.columns) context_.columns.emplace().set_are_exact(true);
    ForEachName(last_key_, [&](std::string_view name) {
      if (names_.contains(name)) return;
      context_.columns->add_names(*names_.emplace(name).first);
    });
  }
}

std::unique_ptr<Program> MakeRowWriter(ProgramIdentity identity) {
  return std::make_unique<RowWriter>(std::move(identity));
}

}  // namespace millrace
