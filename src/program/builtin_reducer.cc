#include "program/builtin_reducer.h"

#include <fmt/format.h>

#include <optional>
#include <string>

#include "base/log.h"

namespace millrace {

absl::Status FoldNumbers(Traits::Combiner combiner, std::string_view separator,
                         GroupSource& input, ByteSink& out) {
  constexpr size_t kWriteBytes = 256 << 10;
  fmt::memory_buffer lines;
  std::optional<std::string_view> key;
  std::string kept_key;
  int64_t total = 0;
  int64_t wraps = 0;  // A sum may leave the range and come back.

  const auto end_key = [&]() -> absl::Status {
    if (!key) return absl::OkStatus();
    if (wraps != 0) {
      return absl::AbortedError(
          fmt::format("the sum for key {} overflows 64 bits", Quoted(*key)));
    }
    const fmt::format_int digits(total);
    lines.append(*key);
    lines.append(separator);
    lines.append(digits.data(), digits.data() + digits.size());
    lines.push_back('\n');
    return absl::OkStatus();
  };

  while (true) {
    MR_ASSIGN_OR_RETURN(const Groups batch, input.Next());
    if (batch.count == 0) break;
    for (size_t i = 0; i < batch.count; ++i) {
      const Pair& pair = batch.pairs[i];
      if (batch.starts[i] != 0 || KeyOf(pair) != key) {
        MR_RETURN_IF_ERROR(end_key());
        total = pair.number;
      } else if (!Fold(combiner, total, pair.number)) {
        wraps += pair.number < 0 ? -1 : 1;
      }
      key = KeyOf(pair);
    }
    key = kept_key = *key;
    if (lines.size() >= kWriteBytes) {
      MR_RETURN_IF_ERROR(out.Write({lines.data(), lines.size()}));
      lines.clear();
    }
  }
  MR_RETURN_IF_ERROR(end_key());
  return out.Write({lines.data(), lines.size()});
}

}  // namespace millrace
