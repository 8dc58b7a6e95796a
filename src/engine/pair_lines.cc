#include "engine/pair_lines.h"

#include <fmt/core.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <vector>

#include "base/log.h"
#include "engine/key_prefix.h"
#include "millrace/text.h"

namespace millrace {
namespace {

// Bytes with an escape of their own, and the letters that stand for them.
constexpr std::string_view kNamedBytes = "\\\t\n\r";
constexpr std::string_view kNames = "\\tnr";
constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr size_t kLongestEscape = 4;
constexpr size_t kLongestNumber = 20;
constexpr size_t kPairsPerBatch = 256;

bool HasPrefix(const KeyPrefix& prefix) {
  return prefix.fields() > 0 || prefix.bytes() > 0;
}

// The size of the non-ASCII character at the start of `text`, if it can be
// written as it is, or else 0.
size_t PlainCharacterSize(std::string_view text) {
  constexpr UChar32 kByteOrderMark = 0xFEFF;  // Readers drop it.
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  size_t size = 0;
  UChar32 c = 0;
  U8_NEXT(bytes, size, text.size(), c);
  return c >= 0xA0 && c != kByteOrderMark ? size : 0;
}

// Returns the end of what it wrote at `out`.
char* Escape(std::string_view text, char* out) {
  for (size_t i = 0; i < text.size();) {
    const uint8_t byte = text[i];
    if (byte >= ' ' && byte <= '~' && byte != '\\') {
      *out++ = text[i++];
    } else if (const size_t size = PlainCharacterSize(text.substr(i))) {
      out += text.copy(out, size, i);
      i += size;
    } else {
      *out++ = '\\';
      if (const size_t named = kNamedBytes.find(text[i++]);
          named != std::string_view::npos) {
        *out++ = kNames[named];
        continue;
      }
      *out++ = 'x';
      *out++ = kHexDigits[byte >> 4];
      *out++ = kHexDigits[byte & 15];
    }
  }
  return out;
}

// Advances `out`. False if a backslash starts no escape.
bool Unescape(std::string_view text, char*& out) {
  for (size_t slash; (slash = text.find('\\')) != std::string_view::npos;) {
    out += text.copy(out, slash);
    text.remove_prefix(slash + 1);
    if (text.empty()) return false;
    if (const size_t named = kNames.find(text[0]);
        named != std::string_view::npos) {
      *out++ = kNamedBytes[named];
      text.remove_prefix(1);
      continue;
    }
    uint8_t byte = 0;
    if (text[0] != 'x' || text.size() < 3 ||
        std::from_chars(&text[1], text.data() + 3, byte, 16).ptr !=
            text.data() + 3) {
      return false;
    }
    *out++ = static_cast<char>(byte);
    text.remove_prefix(3);
  }
  out += text.copy(out, text.size());
  return true;
}

// Removes what comes before the first `separator`, and that too, from `text`.
std::string_view TakeUntil(char separator, std::string_view& text) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

Pair MakePair(std::string_view key, std::string_view value) {
  return {.key = key.data(),
          .value = value.data(),
          .key_size = static_cast<uint32_t>(key.size()),
          .value_size = static_cast<uint32_t>(value.size())};
}

// The pair's bytes are written at `out`, which advances.
std::optional<Pair> UnescapePair(std::string_view line, bool has_prefix,
                                 char*& out) {
  char* const key = out;
  if (has_prefix && !Unescape(TakeUntil('\t', line), out)) return std::nullopt;
  if (!Unescape(TakeUntil('\t', line), out)) return std::nullopt;
  char* const value = out;
  if (!Unescape(line, out)) return std::nullopt;
  return MakePair({key, value}, {value, out});
}

Pair SplitPair(std::string_view line) {
  const std::string_view key = TakeUntil('\t', line);
  return MakePair(key, line);
}

char* RoomFor(size_t bytes, std::string& buffer) {
  if (buffer.size() < bytes) buffer.resize(bytes);
  return buffer.data();
}

}  // namespace

absl::Status PairLineWriter::Add(std::span<const Pair> pairs) {
  size_t most = 0;
  for (const Pair& pair : pairs) {
    const size_t value_size = IsNumber(pair) ? 0 : pair.value_size;
    most += (pair.key_size + value_size + 1) * kLongestEscape + kLongestNumber;
  }
  char* out = RoomFor(most, lines_);
  const bool has_prefix = HasPrefix(prefix_);
  for (const Pair& pair : pairs) {
    std::string_view key = KeyOf(pair);
    if (has_prefix) {
      const std::string_view prefix = PrefixRule(prefix_).Of(key);
      out = Escape(prefix, out);
      *out++ = '\t';
      key.remove_prefix(prefix.size());
    }
    out = Escape(key, out);
    *out++ = '\t';
    out = IsNumber(pair)
              ? std::to_chars(out, out + kLongestNumber, pair.number).ptr
              : Escape(ValueOf(pair), out);
    *out++ = '\n';
  }
  return out_.Write({lines_.data(), out});
}

absl::Status ReadPairLines(const Traits& traits, bool numbers,
                           ChunkSource& lines, PairSink& out) {
  const bool has_prefix = HasPrefix(traits.key_prefix());
  std::string unescaped;
  std::vector<Pair> pairs;
  uint64_t line_number = 0;
  while (true) {
    MR_ASSIGN_OR_RETURN(const Chunk* chunk, lines.Next());
    if (chunk == nullptr) return absl::OkStatus();
    std::string_view text = View(chunk->text);
    const bool in_place = !has_prefix && text.find('\\') == std::string::npos;
    char* copy = RoomFor(in_place ? 0 : text.size() + MR_PADDING, unescaped);
    while (!text.empty()) {
      const std::string_view line = TakeUntil('\n', text);
      ++line_number;
      const auto refuse = [&](std::string_view problem) {
        return absl::InvalidArgumentError(
            fmt::format("{}:{}: {} is not a line from mrpipe map: {}",
                        View(chunk->file), line_number, Quoted(line), problem));
      };
      std::optional<Pair> pair =
          in_place ? SplitPair(line) : UnescapePair(line, has_prefix, copy);
      if (!pair) return refuse("a backslash starts no escape");
      if (numbers) {
        const std::optional<int64_t> number = ParseInteger(ValueOf(*pair));
        if (!number) return refuse("its value is not an integer");
        pair->number = *number;
        pair->value_size = MR_NUMBER;
      }
      pairs.push_back(*pair);
      if (pairs.size() == kPairsPerBatch || text.empty()) {
        MR_RETURN_IF_ERROR(out.Add(pairs));
        pairs.clear();
      }
    }
  }
}

absl::Status LineEscaper::Write(std::string_view bytes) {
  char* out = RoomFor(bytes.size() * kLongestEscape, escaped_);
  while (!bytes.empty()) {
    const size_t size = bytes.size();
    const std::string_view line = TakeUntil('\n', bytes);
    out = Escape(line, out);
    if (line.size() < size) *out++ = '\n';
  }
  return out_.Write({escaped_.data(), out});
}

}  // namespace millrace
