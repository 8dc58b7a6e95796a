// Exact decimal numbers: 0.1 and 0.2 add up to 0.3.

#ifndef MILLRACE_DECIMAL_H_
#define MILLRACE_DECIMAL_H_

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "millrace/numbers.h"

namespace millrace {
inline namespace sdk {
namespace detail {

__extension__ using Int128 = __int128;

}  // namespace detail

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
    detail::Digits small = SpellUnits();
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
