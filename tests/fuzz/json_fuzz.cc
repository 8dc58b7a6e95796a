// A JSON line is accepted only if another parser accepts it, and gives the same
// fields whether or not its shape is known.

#include <array>
#include <cstdint>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "records/rows/json_rows.h"
#include "records/rows/json_walker.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace millrace;  // NOLINT(google-build-using-namespace)
  const std::string padded =
      std::string(data, data + size) + std::string(1 + MR_PADDING, '\n');
  std::string_view lines(padded.data(), size + 1);
  const std::vector<std::string> paths = {"a", "b.c", "b"};
  const auto learning =
      JsonWalker::Create({paths.begin(), paths.end() - size % 2});
  const auto plain =
      JsonWalker::Create({paths.begin(), paths.end() - size % 2});
  learning->Expect(lines);
  RowBatch batch(0);
  for (std::string_view line; !(line = TakeJsonLine(lines)).empty();) {
    const auto walk = [&](JsonWalker& walker) {
      std::array<MrField, 3> fields = {};
      std::string result(walker.Walk(line, fields.data(), nullptr, batch));
      if (!result.empty()) return std::string();
      for (const MrField& field : fields)
        result.append(field.data, field.size)
            .append(std::to_string(field.kind));
      return result;
    };
    const std::string fields = walk(*plain);
    if (walk(*learning) != fields) std::abort();
    // The two differ on purpose on NaN, Infinity, huge numbers and half
    // surrogates.
    const bool is_comparable = line.find_first_of(std::string("NIeE\0", 5)) ==
                                   std::string_view::npos &&
                               line.find("\\u") == std::string_view::npos &&
                               line.size() < 300;
    if (is_comparable &&
        fields.empty() == (line[0] == '{' && nlohmann::json::accept(line)))
      std::abort();
  }
  return 0;
}
