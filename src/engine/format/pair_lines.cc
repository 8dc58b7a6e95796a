#include "engine/format/pair_lines.h"

#include <fmt/core.h>
#include <unicode/utf8.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>
#include <vector>

#include "base/log.h"
#include "engine/format/key_prefix.h"
#include "engine/format/pair_batch.h"
#include "millrace/decimal.h"
#include "program/builtin_reducer.h"
#include "records/format/split_reader.h"
#include "store/attempt_files.h"

namespace millrace {
namespace {

// Bytes with an escape of their own, and the letters that stand for them.
constexpr std::string_view kNamedBytes = "\\\t\n\r";
constexpr std::string_view kNames = "\\tnr";
constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr size_t kLongestNumber = 20;
constexpr size_t kLongestEscape = 4;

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

Pair SplitPair(std::string_view line) {
  const std::string_view key = TakeUntil('\t', line);
  return MakePair(key, line);
}

char* RoomFor(size_t bytes, std::string& buffer) {
  if (buffer.size() < bytes) buffer.resize(bytes);
  return buffer.data();
}

// Passes on the pairs of one input, and sets the lines of later ones aside.
class PairLineReader {
 public:
  PairLineReader(const Traits& traits, uint32_t input,
                 std::span<const File> later, PairSink& out)
      : has_prefix_(HasPrefix(traits.key_prefix())),
        numbers_(IsBuiltIn(traits.combiner())),
        mixed_(traits.mixed_values()),
        input_(input),
        later_(later),
        out_(out),
        set_aside_(later.size()) {}

  absl::Status Read(const File& stream) {
    InputFormat format;
    format.set_max_record_bytes(MR_MAX_PAIR_PART);
    const std::unique_ptr<ChunkSource> chunks = ReadStream(format, stream);
    while (true) {
      MR_ASSIGN_OR_RETURN(const Chunk* chunk, chunks->Next());
      if (chunk == nullptr) return absl::OkStatus();
      MR_RETURN_IF_ERROR(ReadChunk(*chunk));
      for (size_t i = 0; i < later_.size(); ++i) {
        MR_RETURN_IF_ERROR(later_[i].Write(set_aside_[i]));
        set_aside_[i].clear();
      }
    }
  }

 private:
  absl::Status ReadChunk(const Chunk& chunk) {
    std::string_view text = View(chunk.text);
    const bool in_place = !has_prefix_ && text.find('\\') == std::string::npos;
    copy_ = in_place ? nullptr : RoomFor(text.size() + MR_PADDING, copies_);
    for (uint64_t number = chunk.first_record + 1; !text.empty(); ++number) {
      const std::string_view line = TakeUntil('\n', text);
      if (const char* problem = ReadLine(line)) {
        return absl::InvalidArgumentError(
            fmt::format("{}:{}: {} is not a line from mrpipe map: {}",
                        View(chunk.file), number, Quoted(line), problem));
      }
      if (pairs_.size() == kBatchPairs || text.empty()) {
        MR_RETURN_IF_ERROR(out_.Add(pairs_));
        pairs_.clear();
      }
    }
    return absl::OkStatus();
  }

  // Returns what is wrong with the line, or null.
  const char* ReadLine(std::string_view line) {
    if (!later_.empty()) {
      const size_t tab = line.rfind('\t');
      const int64_t input = ParseInteger(line.substr(tab + 1)).value_or(0);
      if (tab == std::string_view::npos || input < 1 ||
          std::cmp_greater(input - 1, later_.size())) {
        return "it does not end in the number of an input";
      }
      if (input - 1 > input_) {
        set_aside_[input - 2].append(line).push_back('\n');
        return nullptr;
      }
      line = line.substr(0, tab);
    }
    std::optional<Pair> pair =
        copy_ ? ParsePairLine(line, has_prefix_, copy_) : SplitPair(line);
    if (!pair) return "a backslash starts no escape";
    if (const auto number =
            numbers_ ? ParseInteger(ValueOf(*pair)) : std::nullopt) {
      pair->number = *number;
      pair->value_size = MR_NUMBER;
    } else if (numbers_ && !mixed_ && !sdk::Decimal::Parse(ValueOf(*pair))) {
      return "its value is not a number";
    }
    pairs_.push_back(*pair);
    return nullptr;
  }

  const bool has_prefix_;
  const bool numbers_;
  const bool mixed_;
  const uint32_t input_;
  const std::span<const File> later_;  // For the inputs after the first.
  PairSink& out_;
  std::vector<std::string> set_aside_;
  std::vector<Pair> pairs_;
  std::string copies_;
  char* copy_ = nullptr;  // Into `copies_`; null if the chunk needs none.
};

}  // namespace

std::optional<Pair> ParsePairLine(std::string_view line, bool has_prefix,
                                  char*& out) {
  char* const key = out;
  if (has_prefix && !Unescape(TakeUntil('\t', line), out)) return std::nullopt;
  if (!Unescape(TakeUntil('\t', line), out)) return std::nullopt;
  char* const value = out;
  if (!Unescape(line, out)) return std::nullopt;
  return MakePair({key, value}, {value, out});
}

PairLineWriter::PairLineWriter(const Traits& traits, uint32_t input,
                               ByteSink& out)
    : prefix_(traits.key_prefix()),
      line_end_(traits.inputs() > 1 ? fmt::format("\t{}\n", input + 1) : "\n"),
      out_(out) {}

absl::Status PairLineWriter::Add(std::span<const Pair> pairs) {
  size_t most = pairs.size() * line_end_.size();
  for (const Pair& pair : pairs) {
    const size_t value_size = IsNumber(pair) ? 0 : pair.value_size;
    most += (pair.key_size + value_size + 1) * kLongestEscape + kLongestNumber;
  }
  constexpr size_t kLargestBuffer = 1 << 20;
  if (most > kLargestBuffer && pairs.size() > 1) {
    MR_RETURN_IF_ERROR(Add(pairs.first(pairs.size() / 2)));
    return Add(pairs.subspan(pairs.size() / 2));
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
    for (const char c : line_end_) *out++ = c;
  }
  return out_.Write({lines_.data(), out});
}

absl::Status ReadPairLines(const Traits& traits, const File& stream,
                           const std::string& spill_dir, PairSink& out) {
  std::vector<File> later(std::max(traits.inputs(), 1U) - 1);
  for (File& file : later) {
    MR_ASSIGN_OR_RETURN(file, CreateSpillFile(spill_dir));
  }
  MR_RETURN_IF_ERROR(PairLineReader(traits, 0, later, out).Read(stream));
  for (uint32_t input = 1; input <= later.size(); ++input) {
    const File& file = later[input - 1];
    if (lseek(file.fd(), 0, SEEK_SET) != 0) {
      return ErrnoError("read", file.name());
    }
    MR_RETURN_IF_ERROR(PairLineReader(traits, input, later, out).Read(file));
  }
  return absl::OkStatus();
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
