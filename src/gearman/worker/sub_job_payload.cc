#include "gearman/worker/sub_job_payload.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "engine/format/pair_lines.h"
#include "gearman/protocol/protocol.h"

namespace millrace::gearman {

absl::StatusOr<std::string> SubJobWriter::Next(size_t bytes) {
  TextSink lines;
  PairLineWriter writer(Traits(), 0, lines);
  while (!ended_) {
    for (; used_ < batch_.count; ++used_) {
      if (batch_.starts[used_] && lines.text.size() >= bytes)
        return std::move(lines.text);
      MR_RETURN_IF_ERROR(writer.Add({&batch_.pairs[used_], 1}));
    }
    if (lines.text.size() > kLargestPacket) {
      return absl::AbortedError("one key's values do not fit in a packet");
    }
    MR_ASSIGN_OR_RETURN(batch_, groups_.Next());
    used_ = 0;
    ended_ = batch_.count == 0;
  }
  return std::move(lines.text);
}

SubJobReader::SubJobReader(std::string_view payload, PrefixRule prefix)
    : prefix_(prefix),
      unread_(payload),
      fields_(payload.size() + MR_PADDING, '\0') {}

absl::StatusOr<Groups> SubJobReader::Next() {
  size_t count = 0;
  for (; count < pairs_.size() && !unread_.empty(); ++count) {
    MR_RETURN_IF_ERROR(ReadLine(pairs_[count], starts_[count]));
  }
  return Groups{pairs_.data(), starts_.data(), count};
}

absl::Status SubJobReader::ReadLine(Pair& pair, uint8_t& starts) {
  const auto refuse = [&](std::string_view fault) {
    return absl::InvalidArgumentError(
        fmt::format("line {} of the payload {}", lines_, fault));
  };
  ++lines_;
  std::string_view line = unread_.substr(0, unread_.find('\n'));
  unread_.remove_prefix(std::min(line.size() + 1, unread_.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);

  if (line.find('\t') == std::string_view::npos) return refuse("has no tab");
  const std::optional<Pair> parsed =
      ParsePairLine(line, /*has_prefix=*/false, next_field_);
  if (!parsed) return refuse("has a stray backslash");
  pair = *parsed;
  if (KeyOf(pair) < last_key_) return refuse("is out of key order");
  starts = lines_ == 1 || prefix_.Of(KeyOf(pair)) != prefix_.Of(last_key_);
  last_key_ = KeyOf(pair);
  return absl::OkStatus();
}

}  // namespace millrace::gearman
