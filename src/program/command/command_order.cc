#include "program/command/command_order.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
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
  for (const char flag : TakeWhile(
           text, [](char c) { return c == 'n' || c == 'g' || c == 'r'; })) {
    (flag == 'r' ? key.reverse : key.numeric) = true;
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

// Takes a sign, if there is one, and says whether it is a minus.
bool TakeMinus(std::string_view& text) {
  return !Skip(text, "+") && Skip(text, "-");
}

// 0 if `text` starts with none. It stops at the range of a long double, as each
// step costs a byte.
int64_t ExponentAt(std::string_view text) {
  constexpr int64_t kLargest = 5000;
  if (!Skip(text, "e") && !Skip(text, "E")) return 0;
  const bool negative = TakeMinus(text);
  int64_t exponent = 0;
  for (const char digit : TakeWhile(text, IsDigit)) {
    exponent = std::min(exponent * 10 + (digit - '0'), kLargest);
  }
  return negative ? -exponent : exponent;
}

// Writes the digits out as if there were no exponent. Returns how many of them
// stand before the point.
size_t SpellOut(std::string_view text, std::string& digits) {
  digits = TakeWhile(text, IsDigit);
  int64_t point = std::ssize(digits);
  if (Skip(text, ".")) digits += TakeWhile(text, IsDigit);
  const size_t zeros = digits.find_first_not_of('0');
  digits.erase(0, zeros);
  if (digits.empty()) return 0;
  digits.erase(digits.find_last_not_of('0') + 1);
  point += ExponentAt(text) - static_cast<int64_t>(zeros);
  if (point < 0) digits.insert(0, -point, '0');
  if (point > std::ssize(digits)) digits.resize(point, '0');
  return std::max<int64_t>(point, 0);
}

bool IsInfinity(std::string_view text) {
  const std::string word = absl::AsciiStrToLower(std::string(
      TakeWhile(text, [](char c) { return absl::ascii_isalpha(c); })));
  return word == "inf" || word == "infinity";
}

// The exact value of the number that `text` starts with, after blanks; zero if
// there is none, as for sort -n. Map output holds this encoding, so a resumed
// job needs it to stay as it is.
void AppendNumber(std::string_view text, std::string& out) {
  constexpr char kNegative = 1;
  constexpr char kNotNegative = 2;
  constexpr size_t kShortLength = 250;

  TakeWhile(text, IsBlank);
  const bool minus = TakeMinus(text);
  const bool infinite = IsInfinity(text);
  std::string digits;
  const size_t whole = SpellOut(text, digits);
  const bool negative = minus && (infinite || !digits.empty());

  out += negative ? kNegative : kNotNegative;
  const size_t magnitude = out.size();
  out += static_cast<char>(infinite ? kShortLength + 2
                                    : std::min(whole, kShortLength) + 1);
  if (whole >= kShortLength) out += fmt::format("{:010}", whole);
  out.append(digits) += kEnd;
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
      return absl::InvalidArgumentError(
          fmt::format("--sort: cannot read {}; it takes -kFIELD[,FIELD] with "
                      "the flags n, g "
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
