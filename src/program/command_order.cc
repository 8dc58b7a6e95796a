#include "program/command_order.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/log.h"
#include "text/fields.h"

namespace millrace {
namespace {

bool Skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Takes the bytes that `matches` from the start of `text`.
std::string_view TakeWhile(std::string_view& text, bool (*matches)(char)) {
  const std::string_view taken(text.begin(),
                               std::ranges::find_if_not(text, matches));
  text.remove_prefix(taken.size());
  return taken;
}

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsBlank(char c) { return c == ' ' || c == '\t'; }

bool TakePositive(std::string_view& text, uint32_t& number) {
  const std::string_view digits = TakeWhile(text, IsDigit);
  number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number > 0;
}

void TakeFlags(std::string_view& text, SortKey& key) {
  for (const char flag :
       TakeWhile(text, [](char c) { return c == 'n' || c == 'r'; })) {
    (flag == 'n' ? key.numeric : key.reverse) = true;
  }
}

bool TakePosition(std::string_view& text, uint32_t& field, uint32_t& byte) {
  return TakePositive(text, field) &&
         (!Skip(text, ".") || TakePositive(text, byte));
}

bool TakeKey(std::string_view& text, SortKey& key) {
  TakeWhile(text, IsBlank);
  if (!TakePosition(text, key.first_field, key.first_byte)) return false;
  TakeFlags(text, key);
  if (!Skip(text, ",")) return true;
  if (!TakePosition(text, key.last_field, key.last_byte)) return false;
  TakeFlags(text, key);
  return key.first_field <= key.last_field;
}

// Where field number `field` starts; key.size() if there is none.
size_t FieldStart(std::string_view key, char separator, uint32_t field) {
  if (field == 1) return 0;
  return std::min(LeadingFields(key, separator, field - 1).size() + 1,
                  key.size());
}

std::string_view PartOf(std::string_view key, char separator,
                        const SortKey& part) {
  if (part.last_byte > 0) {
    key = key.substr(
        0, FieldStart(key, separator, part.last_field) + part.last_byte);
  } else if (part.last_field > 0) {
    key = LeadingFields(key, separator, part.last_field);
  }
  const size_t start =
      FieldStart(key, separator, part.first_field) + part.first_byte - 1;
  return key.substr(std::min(start, key.size()));
}

// The encodings below use only the bytes 1 to 254, and none is the start of
// another. So inverting their bytes reverses their order and makes no NUL.
constexpr char kEnd = 1;

void Invert(std::string& out, size_t from) {
  for (char& c : std::span(out).subspan(from)) c = static_cast<char>(~c);
}

void AppendText(std::string_view text, std::string& out) {
  constexpr uint8_t kLow = 2;
  constexpr uint8_t kHigh = 254;
  for (const uint8_t byte : text) {
    if (byte <= kLow) {
      out += {kLow, static_cast<char>(byte + 1)};
    } else if (byte >= kHigh) {
      out += {static_cast<char>(kHigh), static_cast<char>(byte - kHigh + 1)};
    } else {
      out += static_cast<char>(byte);
    }
  }
  out += kEnd;
}

// As sort -n: a decimal of any length after blanks, and otherwise zero.
void AppendNumber(std::string_view text, std::string& out) {
  constexpr char kNegative = 1;
  constexpr char kNotNegative = 2;
  constexpr size_t kShortLength = 250;
  TakeWhile(text, IsBlank);
  bool negative = Skip(text, "-");
  TakeWhile(text, [](char c) { return c == '0'; });
  const std::string_view whole = TakeWhile(text, IsDigit);
  std::string_view fraction = Skip(text, ".") ? TakeWhile(text, IsDigit) : "";
  while (fraction.ends_with('0')) fraction.remove_suffix(1);
  if (whole.empty() && fraction.empty()) negative = false;

  out += negative ? kNegative : kNotNegative;
  const size_t magnitude = out.size();
  out += static_cast<char>(std::min(whole.size(), kShortLength) + 1);
  if (whole.size() >= kShortLength) out += fmt::format("{:010}", whole.size());
  out.append(whole).append(fraction) += kEnd;
  if (negative) Invert(out, magnitude);
}

}  // namespace

absl::StatusOr<std::vector<SortKey>> ParseSortOrder(const std::string& text) {
  std::vector<SortKey> order;
  SortKey whole_key;
  std::string_view rest = text;
  for (TakeWhile(rest, IsBlank); !rest.empty(); TakeWhile(rest, IsBlank)) {
    bool valid = Skip(rest, "-");
    TakeFlags(rest, whole_key);
    if (Skip(rest, "k")) valid = valid && TakeKey(rest, order.emplace_back());
    if (!valid || !(rest.empty() || IsBlank(rest.front()))) {
      return absl::InvalidArgumentError(fmt::format(
          "--sort: cannot read {}; it takes -kFIELD[,FIELD] with the flags n "
          "and r, as in '-k1,1 -k2,2nr'",
          Quoted(text)));
    }
  }
  if (order.empty() && (whole_key.numeric || whole_key.reverse)) {
    order.emplace_back();
  }
  for (SortKey& key : order) {
    if (key.numeric || key.reverse) continue;
    key.numeric = whole_key.numeric;
    key.reverse = whole_key.reverse;
  }
  return order;
}

void AppendEncodedKey(std::span<const SortKey> order, char separator,
                      std::string_view key, std::string& out) {
  for (const SortKey& part : order) {
    const size_t start = out.size();
    (part.numeric ? AppendNumber : AppendText)(PartOf(key, separator, part),
                                               out);
    if (part.reverse) Invert(out, start);
    out += '\0';
  }
  out += key;
}

std::string_view DecodeKey(std::span<const SortKey> order,
                           std::string_view encoded) {
  for (size_t i = 0; i < order.size(); ++i) {
    encoded.remove_prefix(encoded.find('\0') + 1);
  }
  return encoded;
}

}  // namespace millrace
