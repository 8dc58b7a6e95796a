// Numbers from text, and exact decimals: 0.1 and 0.2 add up to 0.3.

#ifndef MILLRACE_DECIMAL_H_
#define MILLRACE_DECIMAL_H_

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace millrace {
inline namespace sdk {

namespace detail {

__extension__ using Int128 = __int128;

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

// Any number with up to 400 digits on each side of the point. Sums are exact,
// so their order makes no difference.
class Decimal {
 public:
  Decimal() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  Decimal(SmallDecimal small) : units_(small.units), scale_(small.scale) {}
  template <typename Integer,
            typename = std::enable_if_t<std::is_integral_v<Integer>>>
  Decimal(Integer integer) : units_(integer) {}
  // NOLINTEND(google-explicit-constructor)

  // Such as `+5`, ` 7 `, `12.0`, `.5` or `1e3`.
  static std::optional<Decimal> Parse(std::string_view text) {
    if (const auto small = SmallDecimal::ParsePlain(text)) return *small;
    return ParseUnusual(text);
  }

  Decimal& operator+=(const Decimal& other) {
    detail::Int128 a = units_;
    detail::Int128 b = other.units_;
    if (other.places_.empty() && detail::ShiftUp(a, other.scale_ - scale_) &&
        detail::ShiftUp(b, scale_ - other.scale_) &&
        !__builtin_add_overflow(a, b, &a)) {
      units_ = a;
      scale_ = std::max(scale_, other.scale_);
    } else {
      AddTo(places_, other.Spell());
    }
    return *this;
  }

  friend bool operator<(const Decimal& a, const Decimal& b) {
    detail::Int128 left = a.units_;
    detail::Int128 right = b.units_;
    if (a.places_.empty() && b.places_.empty() &&
        detail::ShiftUp(left, b.scale_ - a.scale_) &&
        detail::ShiftUp(right, a.scale_ - b.scale_)) {
      return left < right;
    }
    detail::Digits minus_b = b.Spell();
    minus_b.negative = !minus_b.negative;
    Decimal difference = a;
    AddTo(difference.places_, minus_b);
    return difference.Spell().negative;
  }
  friend bool operator>(const Decimal& a, const Decimal& b) { return b < a; }
  friend bool operator==(const Decimal& a, const Decimal& b) {
    return !(a < b) && !(b < a);
  }
  friend bool operator!=(const Decimal& a, const Decimal& b) {
    return !(a == b);
  }

  // With no exponent, and no zeros at the end of a fraction.
  std::string Text() const {
    if (const auto small = Small(); small && small->scale == 0)
      return std::to_string(small->units);
    return Spell().Text();
  }

  // Empty if it has too many digits, or a sum on the way had.
  std::optional<SmallDecimal> Small() const {
    const auto units = static_cast<int64_t>(units_);
    if (!places_.empty() || units != units_) return std::nullopt;
    return SmallDecimal{units, static_cast<uint8_t>(scale_)};
  }

  // The nearest double.
  double ToDouble() const { return DividedBy(1); }

  // The double nearest to the quotient. `count` is at least 1.
  double DividedBy(uint64_t count) const {
    constexpr detail::Int128 kExact = int64_t{1} << 53;
    detail::Int128 divisor = count;
    if (places_.empty() && units_ < kExact && units_ > -kExact &&
        detail::ShiftUp(divisor, scale_) && divisor < kExact) {
      return static_cast<double>(static_cast<int64_t>(units_)) /
             static_cast<double>(static_cast<int64_t>(divisor));
    }
    constexpr size_t kMoreDigits = 60;
    const detail::Digits number = Spell();
    std::string quotient = number.negative ? "-0." : "0.";
    detail::Int128 rest = 0;
    for (const char digit : number.digits + std::string(kMoreDigits, '0')) {
      rest = rest * 10 + (digit - '0');
      quotient += static_cast<char>('0' + rest / count);
      rest %= count;
    }
    quotient.append(rest == 0 ? "e" : "1e")
        .append(std::to_string(number.point));
    double result = 0;
    if (std::from_chars(quotient.data(), quotient.data() + quotient.size(),
                        result)
                .ec != std::errc() &&
        number.point > 0) {
      throw std::overflow_error("the number is too large for a double");
    }
    return result;
  }

  // For the SDK.
  detail::Digits Spell() const {
    const detail::Digits small = SpellUnits();
    if (places_.empty()) return small;
    std::vector<int64_t> places = places_;
    AddTo(places, small);
    detail::Digits number;
    number.negative = Carry(places, +1, number.digits) < 0;
    if (number.negative) Carry(places, -1, number.digits);
    number.point = static_cast<int>(number.Trim(kWholePlaces));
    return number;
  }

 private:
  static constexpr int kWholePlaces =
      detail::Digits::kReach + 30;  // Sums grow.
  static constexpr int kPlaces = kWholePlaces + detail::Digits::kReach;

  __attribute__((noinline)) static std::optional<Decimal> ParseUnusual(
      std::string_view text) {
    const std::optional<detail::Digits> spelled = detail::Digits::Parse(text);
    if (!spelled) return std::nullopt;
    const auto size = static_cast<int>(spelled->digits.size());
    Decimal number;
    if (std::max(size, spelled->point) > 38 ||
        size - spelled->point > SmallDecimal::kLargestScale) {
      AddTo(number.places_, *spelled);
      return number;
    }
    for (const char digit : spelled->digits) {
      number.units_ =
          number.units_ * 10 + (spelled->negative ? '0' - digit : digit - '0');
    }
    detail::ShiftUp(number.units_, spelled->point - size);
    number.scale_ = std::max(size - spelled->point, 0);
    return number;
  }

  detail::Digits SpellUnits() const {
    constexpr int64_t kStep = detail::kPowersOfTen.back();
    char text[40];
    char* start = std::end(text);
    detail::Int128 rest = units_;
    const auto prepend = [&](int64_t part, int least) {
      for (; part != 0 || least > 0; part /= 10, --least) {
        *--start = static_cast<char>('0' + std::abs(part % 10));
      }
    };
    for (; rest != static_cast<int64_t>(rest); rest /= kStep) {
      prepend(static_cast<int64_t>(rest % kStep), 18);
    }
    prepend(static_cast<int64_t>(rest), 0);
    detail::Digits number = {units_ < 0, {start, std::end(text)}};
    number.point =
        static_cast<int>(number.Trim(std::end(text) - start - scale_));
    return number;
  }

  static void AddTo(std::vector<int64_t>& places,
                    const detail::Digits& number) {
    places.resize(kPlaces);
    int place = kWholePlaces - number.point;
    for (const char digit : number.digits) {
      places.at(place++) += number.negative ? '0' - digit : digit - '0';
    }
  }

  // Writes the digits of `sign` times `places`, which are right unless the
  // carry that it returns is negative.
  static int64_t Carry(const std::vector<int64_t>& places, int sign,
                       std::string& digits) {
    digits.resize(kPlaces);
    int64_t carry = 0;
    for (int place = kPlaces - 1; place >= 0; --place) {
      carry += sign * places[place];
      const int64_t digit = (carry % 10 + 10) % 10;
      digits[place] = static_cast<char>('0' + digit);
      carry = (carry - digit) / 10;
    }
    return carry;
  }

  // The value is the sum of two parts. One is as in SmallDecimal. What would
  // not fit there is in `places_`, which has a sum of digits for each decimal
  // place, with nothing carried yet.
  detail::Int128 units_ = 0;
  int scale_ = 0;
  std::vector<int64_t> places_;
};

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_DECIMAL_H_
