#include "program/command/command_lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "base/log.h"
#include "millrace/decimal.h"
#include "text/scan.h"

namespace millrace {
namespace {

bool IsRaw(const InputFormat& format) { return format.encoding() == "raw"; }

// Room for the longest record and a key before it.
uint64_t LongestLine(const InputFormat& format) {
  constexpr uint64_t kAtLeast = 64 << 20;
  constexpr uint64_t kKeyRoom = 1 << 20;
  return kKeyRoom + std::clamp<uint64_t>(format.max_record_bytes(), kAtLeast,
                                         MR_MAX_PAIR_PART - 2 * kKeyRoom);
}

}  // namespace

PairParser::PairParser(const CommandPlan& plan, const InputFormat& format,
                       PairSink& out)
    : plan_(plan),
      keep_carriage_returns_(IsRaw(format)),
      longest_line_(LongestLine(format)),
      out_(out) {}

absl::Status PairParser::Reject(const std::string& problem) {
  rejected_ = true;
  return absl::AbortedError(problem);
}

absl::Status PairParser::Write(std::string_view bytes) {
  if (!partial_line_.empty()) {
    const size_t newline = bytes.find('\n');
    partial_line_ += bytes.substr(0, newline);
    if (partial_line_.size() > longest_line_) {
      return Reject(
          fmt::format("it has over {} bytes; --max-record raises the limit",
                      longest_line_));
    }
    if (newline == std::string_view::npos) return absl::OkStatus();
    MR_RETURN_IF_ERROR(ParsePartialLine());
    bytes.remove_prefix(newline + 1);
  }
  MR_ASSIGN_OR_RETURN(partial_line_, ParseLines(bytes));
  return absl::OkStatus();
}

absl::Status PairParser::Finish() {
  return partial_line_.empty() ? absl::OkStatus() : ParsePartialLine();
}

absl::Status PairParser::ParsePartialLine() {
  const size_t size = partial_line_.size() + 1;
  partial_line_.resize(size + MR_PADDING, '\n');
  absl::Status status = ParseLines({partial_line_.data(), size}).status();
  partial_line_.clear();
  return status;
}

absl::StatusOr<std::string_view> PairParser::ParseLines(std::string_view text) {
  const uint32_t key_fields = plan_.key_fields;
  const bool strip = !keep_carriage_returns_;
  const char* line = text.data();
  const char* key_end = nullptr;
  uint32_t separators = 0;
  for (std::string_view rest = text; !rest.empty();) {
    size_t used = 0;
    const size_t count =
        ScanBytes(rest, '\n', plan_.separator, offsets_.data(), &used);
    Pair* pair = pairs_.data();
    for (const uint32_t offset : std::span(offsets_).first(count)) {
      const char* const mark = rest.data() + offset;
      if (*mark != '\n') {
        if (++separators == key_fields) key_end = mark;
        continue;
      }
      const char* end = mark;
      if (end != line && end[-1] == '\r' && strip) [[unlikely]]
        --end;
      if (separators < key_fields) key_end = end;
      *pair++ = {.key = line,
                 .value = key_end,
                 .key_size = static_cast<uint32_t>(key_end - line),
                 .value_size = static_cast<uint32_t>(end - key_end)};
      line = mark + 1;
      separators = 0;
    }
    MR_RETURN_IF_ERROR(Emit({pairs_.data(), pair}));
    rest.remove_prefix(used);
  }
  return text.substr(line - text.data());
}

absl::Status PairParser::Emit(std::span<Pair> pairs) {
  if (plan_.values == CommandPlan::Values::kOnes) {
    for (Pair& pair : pairs) {
      pair.number = 1;
      pair.value_size = MR_NUMBER;
    }
  } else if (plan_.values == CommandPlan::Values::kNumbers) {
    MR_ASSIGN_OR_RETURN(pairs, ParseNumbers(pairs));
  }
  if (pairs.empty()) return absl::OkStatus();
  if (!plan_.order.empty()) EncodeKeys(pairs);
  return out_.Add(pairs);
}

// Drops the pairs of blank lines.
absl::StatusOr<std::span<Pair>> PairParser::ParseNumbers(
    std::span<Pair> pairs) {
  size_t kept = 0;
  for (Pair pair : pairs) {
    const std::string_view line(pair.key, pair.key_size + pair.value_size);
    const std::string_view field =
        line.substr(std::min<size_t>(pair.key_size + 1, line.size()));
    if (const auto integer = ParsePaddedInteger(field)) {
      pair.number = *integer;
      pair.value_size = MR_NUMBER;
    } else if (sdk::Decimal::Parse(field)) {
      pair.value = field.data();
      pair.value_size = field.size();
    } else if (line.find_first_not_of(" \t") == std::string_view::npos) {
      continue;
    } else {
      return Reject(fmt::format(
          "expected a key, {} and a number, not {}",
          plan_.separator == '\t' ? "a tab" : Quoted({&plan_.separator, 1}),
          Quoted(line)));
    }
    pairs[kept++] = pair;
  }
  return pairs.first(kept);
}

void PairParser::EncodeKeys(std::span<Pair> pairs) {
  encoded_keys_.clear();
  for (Pair& pair : pairs) {
    const size_t start = encoded_keys_.size();
    AppendEncodedKey(plan_.order, plan_.separator, KeyOf(pair), encoded_keys_);
    pair.key_size = encoded_keys_.size() - start;
  }
  encoded_keys_.append(MR_PADDING, '\0');
  const char* key = encoded_keys_.data();
  for (Pair& pair : pairs) pair.key = std::exchange(key, key + pair.key_size);
}

OutputCopier::OutputCopier(const InputFormat& format, ByteSink& out)
    : is_text_(!IsRaw(format) && format.records() != InputFormat::FIXED),
      out_(out) {}

absl::Status OutputCopier::Write(std::string_view bytes) {
  in_line_ = is_text_ && !bytes.ends_with('\n');
  return out_.Write(bytes);
}

absl::Status OutputCopier::Finish() {
  return in_line_ ? Write("\n") : absl::OkStatus();
}

absl::StatusOr<Groups> DecodedGroups::Next() {
  MR_ASSIGN_OR_RETURN(Groups groups, source_.Next());
  if (plan_.order.empty()) return groups;
  pairs_.assign(groups.pairs, groups.pairs + groups.count);
  for (Pair& pair : pairs_) {
    const std::string_view key = DecodeKey(plan_.order, KeyOf(pair));
    pair.key = key.data();
    pair.key_size = key.size();
  }
  groups.pairs = pairs_.data();
  return groups;
}

absl::Status WriteLines(DecodedGroups& input, const CommandPlan& plan,
                        ByteSink& out) {
  constexpr size_t kWriteBytes = 128 << 10;
  constexpr size_t kLongestNumber = 20;
  constexpr size_t kSpare = MR_PADDING + kLongestNumber;
  std::string buffer(kWriteBytes, '\0');
  char* end = buffer.data();
  const auto flush = [&] {
    return end == buffer.data()
               ? absl::OkStatus()
               : out.Write({buffer.data(), std::exchange(end, buffer.data())});
  };
  for (;;) {
    MR_ASSIGN_OR_RETURN(const Groups groups, input.Next());
    if (groups.count == 0) return flush();
    for (const Pair& pair : std::span(groups.pairs, groups.count)) {
      const size_t room =
          kSpare + pair.key_size + (IsNumber(pair) ? 0 : pair.value_size);
      if (end - buffer.data() + room > buffer.size()) {
        MR_RETURN_IF_ERROR(flush());
        buffer.resize(std::max(buffer.size(), room));
        end = buffer.data();
      }
      char* next = CopyPadded(end, pair.key, pair.key_size);
      if (plan.values != CommandPlan::Values::kText) *next++ = plan.separator;
      if (IsNumber(pair)) {
        next = std::to_chars(next, next + kLongestNumber, pair.number).ptr;
      } else if (pair.value_size > 0) {
        next = CopyPadded(next, pair.value, pair.value_size);
      }
      *next = '\n';
      end = next + 1;
    }
  }
}

}  // namespace millrace
