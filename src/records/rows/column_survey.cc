#include "records/rows/column_survey.h"

#include <algorithm>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/status.h"
#include "records/rows/json_rows.h"
#include "records/rows/json_walker.h"
#include "text/column_names.h"

namespace millrace {
namespace {

// They go to each task in a message.
constexpr size_t kMostBytes = 1 << 20;

absl::Status Unite(const Columns& more, uint32_t input,
                   ColumnsByInput& inputs) {
  while (std::cmp_less_equal(inputs.size(), input)) inputs.Add();
  Columns& all = inputs[static_cast<int>(input)];
  all.set_are_exact(all.are_exact() || more.are_exact());
  const std::vector<std::string> own(more.names().begin(), more.names().end());
  const std::vector<std::string> known(all.names().begin(), all.names().end());
  const std::vector<size_t> places = MatchColumns(own, known, more.are_exact());
  for (size_t i = 0; i < own.size(); ++i) {
    if (places[i] == known.size()) all.add_names(own[i]);
  }
  if (all.ByteSizeLong() <= kMostBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "the names of the input's columns take over 1M in all");
}

}  // namespace

absl::Status SurveyColumns(ChunkSource& source, bool tells_inputs_apart,
                           ColumnsByInput& columns) {
  const std::unique_ptr<JsonWalker> walker = JsonWalker::Create({});
  RowBatch batch(0);
  std::vector<JsonWalker::Member> members;
  std::vector<std::string> last_keys;
  for (;;) {
    MR_ASSIGN_OR_RETURN(const Chunk* chunk, source.Next());
    if (chunk == nullptr) return absl::OkStatus();
    Columns found;
    *found.mutable_names() = chunk->layout->columns();
    found.set_are_exact(chunk->layout->records() == InputFormat::JSONL);
    std::string_view lines = found.are_exact() ? View(chunk->text) : "";
    std::unordered_set<std::string> keys;
    last_keys.clear();
    for (std::string_view line; !(line = TakeJsonLine(lines)).empty();
         batch.Clear()) {
      members.clear();
      if (!walker->Walk(line, nullptr, &members, batch).empty() ||
          std::ranges::equal(members, last_keys, {},
                             &JsonWalker::Member::name)) {
        continue;
      }
      last_keys.clear();
      for (const JsonWalker::Member& member : members) {
        if (keys.insert(last_keys.emplace_back(member.name)).second)
          found.add_names(last_keys.back());
      }
    }
    MR_RETURN_IF_ERROR(WithContext(
        Unite(found, tells_inputs_apart ? chunk->input : 0, columns),
        View(chunk->file)));
    if (!found.are_exact()) source.SkipPiece();
  }
}

absl::Status AddColumns(const ColumnsByInput& more, ColumnsByInput& all) {
  for (int input = 0; input < more.size(); ++input)
    MR_RETURN_IF_ERROR(Unite(more[input], input, all));
  return absl::OkStatus();
}

}  // namespace millrace
