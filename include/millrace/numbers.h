// Numbers from text.

#ifndef MILLRACE_NUMBERS_H_
#define MILLRACE_NUMBERS_H_

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace millrace {
inline namespace sdk {

namespace detail {

inline constexpr auto kPowersOfTen = [] {
  std::array<int64_t, 19> powers = {1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

inline bool IsDigit(char c) { return static_cast<unsigned char>(c - '0') < 10; }

inline std::string_view WithoutBlanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

// Whether a number reads as well with `mark` between thousands, as 1,200 does.
inline bool MayBeThousands(std::string_view text, char mark) {
  text.remove_prefix(text[0] == '-' || text[0] == '+');
  return text.size() >= 5 && text.size() <= 7 && text[0] != '0' &&
         text[text.size() - 4] == mark &&
         text.find_first_of("eE") == std::string_view::npos;
}

// Multiplies by 10 to the `power`. False, with `units` spoilt, on overflow.
template <typename Integer>
bool ShiftUp(Integer& units, int power) {
  for (; power > 0; power -= 18) {
    if (__builtin_mul_overflow(units, kPowersOfTen[std::min(power, 18)],
                               &units))
      return false;
  }
  return true;
}

// A number spelled out: 0.DIGITS times 10 to the `point`. The digits neither
// start nor end with a 0, so zero has none.
struct Digits {
  // How far from the point a digit may be. It covers every double.
  static constexpr int kReach = 400;

  // Takes blanks around it, a sign, a point and an exponent.
  static std::optional<Digits> Parse(std::string_view text) {
    text = WithoutBlanks(text);
    const auto take = [&](char c) {
      const bool found = !text.empty() && text.front() == c;
      text.remove_prefix(found);
      return found;
    };
    const auto take_digits = [&] {
      const std::string_view digits =
          text.substr(0, std::find_if_not(text.begin(), text.end(), IsDigit) -
                             text.begin());
      text.remove_prefix(digits.size());
      return digits;
    };
    Digits number;
    number.negative = !take('+') && take('-');
    number.digits = take_digits();
    auto point = static_cast<int64_t>(number.digits.size());
    if (take('.')) number.digits += take_digits();
    if (number.digits.empty()) return std::nullopt;
    if (take('e') || take('E')) {
      const bool down = !take('+') && take('-');
      const std::string_view power = take_digits();
      int exponent = 0;
      if (std::from_chars(power.data(), power.data() + power.size(), exponent)
              .ec != std::errc()) {
        return std::nullopt;
      }
      point += down ? -exponent : exponent;
    }
    point = number.Trim(point);
    if (!text.empty() || point > kReach ||
        static_cast<int64_t>(number.digits.size()) - point > kReach) {
      return std::nullopt;
    }
    number.point = static_cast<int>(point);
    return number;
  }

  // Drops the zeros at both ends, and returns where the point then is.
  int64_t Trim(int64_t old_point) {
    const size_t zeros = digits.find_first_not_of('0');
    digits.erase(0, zeros);
    digits.erase(digits.find_last_not_of('0') + 1);
    negative &= !digits.empty();
    return digits.empty() ? 0 : old_point - static_cast<int64_t>(zeros);
  }

  // With no exponent.
  std::string Text() const {
    std::string text = negative ? "-" : "";
    if (digits.empty()) return "0";
    if (point <= 0) return text.append("0.").append(-point, '0').append(digits);
    const auto whole = static_cast<size_t>(point);
    text.append(digits, 0, whole);
    return whole >= digits.size() ? text.append(whole - digits.size(), '0')
                                  : text.append(1, '.').append(digits, whole);
  }

  bool negative = false;
  std::string digits;
  int point = 0;
};

}  // namespace detail

// An optional sign and decimal digits, and nothing else, within 64 bits.
inline std::optional<int64_t> ParseInteger(std::string_view text) {
  const char* digits = text.data();
  const char* const end = digits + text.size();
  if (digits == end) return std::nullopt;
  const bool negative = *digits == '-';
  digits += negative || *digits == '+';
  if (digits == end) return std::nullopt;
  uint64_t magnitude = 0;
  for (; digits != end; ++digits) {  // Several times as fast as from_chars.
    const unsigned digit = static_cast<unsigned char>(*digits) - unsigned{'0'};
    if (digit > 9 || magnitude > INT64_MAX / 10) return std::nullopt;
    magnitude = magnitude * 10 + digit;
  }
  if (magnitude > uint64_t{INT64_MAX} + negative) return std::nullopt;
  return static_cast<int64_t>(negative ? 0 - magnitude : magnitude);
}

namespace detail {

// Out of line, so that it takes no registers from the usual case.
__attribute__((noinline, cold)) inline bool ParseTrimmed(std::string_view field,
                                                         int64_t& number) {
  const auto parsed = ParseInteger(WithoutBlanks(field));
  number = parsed.value_or(0);
  return parsed.has_value();
}

}  // namespace detail

// ParseInteger for a field as people type it, with spaces or tabs around it.
inline std::optional<int64_t> ParsePaddedInteger(std::string_view field) {
  // NOLINTNEXTLINE(bugprone-optional-value-conversion): GCC copies one slowly.
  if (const auto number = ParseInteger(field)) return *number;
  if (int64_t number = 0; detail::ParseTrimmed(field, number)) return number;
  return std::nullopt;
}

// `units` times 10 to the minus `scale`. It is a plain struct, to put in
// values.
struct SmallDecimal {
  static constexpr int kLargestScale = 60;

  // Only the usual spelling: a minus, digits and a point, in up to 19 bytes.
  static std::optional<SmallDecimal> ParsePlain(std::string_view text,
                                                char point = '.') {
    const bool negative = !text.empty() && text.front() == '-';
    text.remove_prefix(negative);
    if (text.empty() || text.size() > 19) return std::nullopt;
    uint64_t magnitude = 0;
    size_t scale = 0;
    for (size_t i = 0; i < text.size(); ++i) {
      if (detail::IsDigit(text[i])) {
        magnitude = magnitude * 10 + (text[i] - '0');
      } else if (text[i] == point && scale == 0 && i + 1 < text.size()) {
        scale = text.size() - i - 1;
      } else {
        return std::nullopt;
      }
    }
    if (magnitude > INT64_MAX) return std::nullopt;
    return SmallDecimal{
        static_cast<int64_t>(negative ? 0 - magnitude : magnitude),
        static_cast<uint8_t>(scale)};
  }

  // The same for up to 8 bytes with no sign, where 8 can be read. It has no
  // loop, as a branch on each digit would cost more than the rest of a row.
  static std::optional<SmallDecimal> ParseShort(std::string_view text,
                                                char point) {
    constexpr uint64_t kOnes = 0x0101010101010101;
    if (text.size() - 1 >= 8) return std::nullopt;
    uint64_t digits = 0;
    std::memcpy(&digits, text.data(), sizeof digits);
    digits = (digits ^ '0' * kOnes)
             << (64 - 8 * text.size());  // The last is in the top byte.
    const uint64_t others = ((digits + 0x76 * kOnes) | digits) & 0x80 * kOnes;
    int scale = 0;
    if (others != 0) {
      const int at = __builtin_ctzll(others) - 7;
      scale = 7 - at / 8;
      if ((others & (others - 1)) != 0 || scale == 0 ||
          static_cast<char>(digits >> at ^ '0') != point) {
        return std::nullopt;
      }
      const uint64_t before = (uint64_t{1} << at) - 1;
      digits = (digits & before) << 8 | (digits & ~before << 8);
    }
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
    return SmallDecimal{static_cast<uint32_t>(digits * 10000 + (digits >> 32)),
                        static_cast<uint8_t>(scale)};
  }

  // Each returns false, and changes nothing, if the result might not fit.
  bool Add(SmallDecimal other) {
    return Fold(other, [](int64_t& a, int64_t b) {
      return !__builtin_add_overflow(a, b, &a);
    });
  }
  bool KeepLeast(SmallDecimal other) {
    return Fold(other, [](int64_t& a, int64_t b) {
      a = std::min(a, b);
      return true;
    });
  }
  bool KeepGreatest(SmallDecimal other) {
    return Fold(other, [](int64_t& a, int64_t b) {
      a = std::max(a, b);
      return true;
    });
  }

  int64_t units;
  uint8_t scale;

 private:
  template <typename Operation>
  bool Fold(SmallDecimal other, Operation operation) {
    int64_t a = units;
    int64_t b = other.units;
    if (!detail::ShiftUp(a, other.scale - scale) ||
        !detail::ShiftUp(b, scale - other.scale) || !operation(a, b)) {
      return false;
    }
    *this = {a, std::max(scale, other.scale)};
    return true;
  }
};

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_NUMBERS_H_
