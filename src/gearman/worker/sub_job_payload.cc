#include "gearman/worker/sub_job_payload.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "engine/format/pair_lines.h"
#include "gearman/protocol/protocol.h"

namespace millrace::gearman {
namespace {

void AppendEscaped(std::string_view text, std::string& out) {
  const size_t start = out.size();
  out.resize(start + text.size() * kLongestEscape);
  out.resize(Escape(text, &out[start]) - out.data());
}

void AppendLine(const Pair& pair, std::string& out) {
  AppendEscaped(KeyOf(pair), out);
  out += '\t';
  if (IsNumber(pair)) {
    const fmt::format_int number(pair.number);
    out.append(number.data(), number.size());
  } else {
    AppendEscaped(ValueOf(pair), out);
  }
  out += '\n';
}

// Writes the field at `out`, which advances.
std::optional<std::string_view> ReadField(std::string_view field, char*& out) {
  const char* const start = out;
  if (!Unescape(field, out)) return std::nullopt;
  return std::string_view(start, out);
}

}  // namespace

absl::StatusOr<std::string> SubJobWriter::Next(size_t bytes) {
  std::string lines;
  while (!ended_) {
    for (; used_ < batch_.count; ++used_) {
      if (batch_.starts[used_] && lines.size() >= bytes) return lines;
      AppendLine(batch_.pairs[used_], lines);
    }
    if (lines.size() > kLargestPacket) {
      return absl::AbortedError("one key's values do not fit in a packet");
    }
    MR_ASSIGN_OR_RETURN(batch_, groups_.Next());
    used_ = 0;
    ended_ = batch_.count == 0;
  }
  return lines;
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

  const size_t tab = line.find('\t');
  if (tab == std::string_view::npos) return refuse("has no tab");
  const auto key = ReadField(line.substr(0, tab), next_field_);
  const auto value = ReadField(line.substr(tab + 1), next_field_);
  if (!key || !value) return refuse("has a stray backslash");
  if (*key < last_key_) return refuse("is out of key order");

  starts = lines_ == 1 || prefix_.Of(*key) != prefix_.Of(last_key_);
  last_key_ = *key;
  pair = {.key = key->data(),
          .value = value->data(),
          .key_size = static_cast<uint32_t>(key->size()),
          .value_size = static_cast<uint32_t>(value->size())};
  return absl::OkStatus();
}

}  // namespace millrace::gearman
