#include "program/builtin_reducer.h"

#include <optional>
#include <string>

#include "base/status.h"
#include "millrace/decimal.h"
#include "spdlog/fmt/fmt.h"

namespace millrace {

absl::Status FoldNumbers(Traits::Combiner combiner, std::string_view separator,
                         GroupSource& input, ByteSink& out) {
  constexpr size_t kWriteBytes = 256 << 10;
  fmt::memory_buffer lines;
  std::optional<std::string_view> key;
  std::string kept_key;
  sdk::Decimal total;
  const auto end_key = [&] {
    if (!key) return;
    lines.append(*key);
    lines.append(separator);
    lines.append(total.Text());
    lines.push_back('\n');
  };
  while (true) {
    MR_ASSIGN_OR_RETURN(const Groups batch, input.Next());
    if (batch.count == 0) break;
    for (size_t i = 0; i < batch.count; ++i) {
      const Pair& pair = batch.pairs[i];
      sdk::Decimal number =
          IsNumber(pair) ? pair.number : *sdk::Decimal::Parse(ValueOf(pair));
      if (batch.starts[i] != 0 || KeyOf(pair) != key) {
        end_key();
        total = std::move(number);
      } else if (combiner == Traits::SUM) {
        total += number;
      } else if (combiner == Traits::MIN ? number < total : number > total) {
        total = std::move(number);
      }
      key = KeyOf(pair);
    }
    key = kept_key = *key;
    if (lines.size() >= kWriteBytes) {
      MR_RETURN_IF_ERROR(out.Write({lines.data(), lines.size()}));
      lines.clear();
    }
  }
  end_key();
  return out.Write({lines.data(), lines.size()});
}

}  // namespace millrace
