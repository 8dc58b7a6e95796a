#include "gearman/pair_lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "gearman/protocol.h"

namespace millrace::gearman {
namespace {

constexpr std::string_view kEscapedBytes = "\t\n\r\\";
constexpr std::string_view kEscapeLetters = "tnr\\";

void AppendEscaped(std::string_view text, std::string& out) {
  const auto is_special = [](char c) {
    return c == '\t' || c == '\n' || c == '\r' || c == '\\';
  };
  while (true) {
    const size_t plain = std::ranges::find_if(text, is_special) - text.begin();
    out.append(text.data(), plain);
    if (plain == text.size()) return;
    out += {'\\', kEscapeLetters[kEscapedBytes.find(text[plain])]};
    text.remove_prefix(plain + 1);
  }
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

// In place: `field` is part of `text`.
std::optional<std::string_view> Unescape(std::string_view field,
                                         std::string& text) {
  if (field.find('\\') == std::string_view::npos) return field;
  char* const start = text.data() + (field.data() - text.data());
  char* out = start;
  for (size_t i = 0; i < field.size(); ++i) {
    if (field[i] != '\\') {
      *out++ = field[i];
      continue;
    }
    if (++i == field.size()) return std::nullopt;
    const size_t escape = kEscapeLetters.find(field[i]);
    if (escape == std::string_view::npos) return std::nullopt;
    *out++ = kEscapedBytes[escape];
  }
  return std::string_view(start, out);
}

}  // namespace

absl::StatusOr<std::string> PairLineWriter::Next(size_t bytes) {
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

PairLineReader::PairLineReader(std::string_view payload, PrefixRule prefix)
    : prefix_(prefix) {
  text_.reserve(payload.size() + MR_PADDING);
  text_.append(payload).append(MR_PADDING, '\0');
  unread_ = {text_.data(), payload.size()};
}

absl::StatusOr<Groups> PairLineReader::Next() {
  size_t count = 0;
  for (; count < pairs_.size() && !unread_.empty(); ++count) {
    MR_RETURN_IF_ERROR(ReadLine(pairs_[count], starts_[count]));
  }
  return Groups{pairs_.data(), starts_.data(), count};
}

absl::Status PairLineReader::ReadLine(Pair& pair, uint8_t& starts) {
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
  const auto key = Unescape(line.substr(0, tab), text_);
  const auto value = Unescape(line.substr(tab + 1), text_);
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
