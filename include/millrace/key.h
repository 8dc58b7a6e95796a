// Keys made of numbers and text, as bytes that sort as their parts do.
//
//   text    kText, the bytes with 0 to 2 escaped, kEnd
//   number  a tag for its sign, the exponent, two digits to a byte, kEnd
//
// No part holds a 0, and none is the start of another. So negating a part's
// bytes reverses its order, and a 0 can end the group of a secondary sort.

#ifndef MILLRACE_KEY_H_
#define MILLRACE_KEY_H_

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <forward_list>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "millrace/decimal.h"

namespace millrace {
inline namespace sdk {

namespace detail {

enum KeyByte : uint8_t {
  kEnd = 1,
  kEscape = 2,
  kLowestPlain = 3,
  kMinusInfinity = 0x10,
  kNegative,
  kZero,
  kPositive,
  kInfinity,
  kNotANumber,
  kText = 0x20,
  kLast = 0xFF
};
inline constexpr int kExponentBias = 1000;
inline constexpr int kExponentBase = 250;

template <typename Type>
inline constexpr bool kIsTuple = false;
template <typename... Part>
inline constexpr bool kIsTuple<std::tuple<Part...>> = true;
template <typename First, typename Second>
inline constexpr bool kIsTuple<std::pair<First, Second>> = true;

template <typename Type>
inline constexpr bool kIsTypedKey =
    std::is_arithmetic_v<Type> || std::is_same_v<Type, Decimal> ||
    kIsTuple<Type>;

// The shortest text that reads back as `number`. It lies in `buffer`.
template <typename Number>
std::string_view NumberText(Number number, char (&buffer)[48]) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (std::abs(number) >= 1e-6 && std::abs(number) < 1e15) {  // Not 1e+05.
      const char* end = std::to_chars(buffer, std::end(buffer), number,
                                      std::chars_format::fixed)
                            .ptr;
      return {buffer, static_cast<size_t>(end - buffer)};
    }
  }
  return {buffer,
          static_cast<size_t>(
              std::to_chars(buffer, std::end(buffer), +number).ptr - buffer)};
}

// `text` as a number of this type. Throws if it is none, or does not fit.
template <typename Number>
Number ParseAs(std::string_view text) {
  if constexpr (std::is_same_v<Number, Decimal>) {
    if (auto number = Decimal::Parse(text)) return *std::move(number);
  } else {
    std::conditional_t<std::is_same_v<Number, bool>, int, Number> number = 0;
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc() && end == text.data() + text.size()) return number;
  }
  throw std::invalid_argument(
      "\"" + std::string(text.substr(0, 100)) + "\" is not " +
      (std::is_integral_v<Number> ? "an integer that fits" : "a number"));
}

}  // namespace detail

// For a key whose parts are known only when the job runs. Numbers of all types
// sort by value, and before text.
class Key {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator std::string_view() const { return {bytes_.data(), size_}; }

  // All but its first `kept` bytes.
  Key& Clear(size_t kept = 0) {
    size_ = std::min(size_, kept);
    return *this;
  }

  // A string, a number, or a tuple of those.
  template <typename Part>
  Key& Add(const Part& part) {
    static_assert(!std::is_same_v<Part, char>, "use a string, not a char");
    if constexpr (detail::kIsTuple<Part>) {
      std::apply([&](const auto&... each) { (Add(each), ...); }, part);
    } else if constexpr (std::is_floating_point_v<Part>) {
      AddDouble(static_cast<double>(part));
    } else if constexpr (detail::kIsTypedKey<Part>) {
      AddDecimal(part);
    } else {
      AddText(part);
    }
    return *this;
  }

  // The same in the opposite order. KeyReader cannot read it back.
  template <typename Part>
  Key& AddDescending(const Part& part) {
    const size_t start = size_;
    Add(part).Negate(start);
    return *this;
  }

  // A part that comes after all others, in either order.
  Key& AddLast() { return Put(detail::kLast); }

  // For a plugin whose kGroupSeparator is '\0'. Any bytes may follow.
  Key& EndGroup() { return Put(0); }
  Key& AddBytes(std::string_view bytes) {
    bytes.copy(Extend(bytes.size()), bytes.size());
    return *this;
  }

 private:
  Key& Put(int byte) {
    *Extend(1) = static_cast<char>(byte);
    return *this;
  }

  void Negate(size_t start) {
    for (; start < size_; ++start)
      bytes_[start] = static_cast<char>(-bytes_[start]);
  }

  void AddText(std::string_view text) {
    const auto is_low = [](unsigned char byte) {
      return byte < detail::kLowestPlain;
    };
    Put(detail::kText);
    for (;;) {
      const size_t plain =
          std::find_if(text.begin(), text.end(), is_low) - text.begin();
      AddBytes(text.substr(0, plain));
      if (plain == text.size()) break;
      Put(detail::kEscape).Put(text[plain] + 1);
      text.remove_prefix(plain + 1);
    }
    Put(detail::kEnd);
  }

  void AddDouble(double number) {
    char buffer[48];
    if (std::isnan(number)) {
      Put(detail::kNotANumber);
    } else if (std::isinf(number)) {
      Put(number < 0 ? detail::kMinusInfinity : detail::kInfinity);
    } else {
      AddSpelled(*detail::Digits::Parse(detail::NumberText(number, buffer)));
    }
  }

  void AddDecimal(const Decimal& number) {
    const std::optional<SmallDecimal> small = number.Small();
    if (!small) return AddSpelled(number.Spell());
    char buffer[48];
    std::string_view digits = detail::NumberText(small->units, buffer);
    digits.remove_prefix(small->units < 0);
    AddNumber(small->units < 0,
              digits.substr(0, digits.find_last_not_of('0') + 1),
              static_cast<int>(digits.size()) - small->scale);
  }

  void AddSpelled(const detail::Digits& number) {
    AddNumber(number.negative, number.digits, number.point);
  }

  // As in Digits.
  void AddNumber(bool negative, std::string_view digits, int point) {
    Put(digits.empty() ? detail::kZero
        : negative     ? detail::kNegative
                       : detail::kPositive);
    if (digits.empty()) return;
    const size_t start = size_;
    const int exponent = point + detail::kExponentBias;
    Put(1 + exponent / detail::kExponentBase)
        .Put(1 + exponent % detail::kExponentBase);
    for (; digits.size() > 1; digits.remove_prefix(2))
      Put(detail::kLowestPlain + 10 * (digits[0] - '0') + digits[1] - '0');
    if (!digits.empty()) Put(detail::kLowestPlain + 10 * (digits[0] - '0'));
    Put(detail::kEnd);
    if (negative) Negate(start);
  }

  // Adds so many bytes, to be filled in. A string's own appending is a call.
  char* Extend(size_t count) {
    if (size_ + count > bytes_.size()) bytes_.resize(2 * (size_ + count));
    return bytes_.data() + std::exchange(size_, size_ + count);
  }

  std::string bytes_;
  size_t size_ = 0;
};

// Takes a key apart again. Views last as long as both it and the key do.
class KeyReader {
 public:
  explicit KeyReader(std::string_view key) : rest_(key) {}

  // Throws if the next part is not of this type.
  template <typename Part>
  Part Next() {
    if constexpr (detail::kIsTuple<Part>) {
      return NextTuple<Part>(
          std::make_index_sequence<std::tuple_size_v<Part>>());
    } else if constexpr (detail::kIsTypedKey<Part>) {
      return detail::ParseAs<Part>(NextNumber());
    } else {
      return Part(NextText());
    }
  }

  // The same for all that is left.
  template <typename Part>
  Part All() {
    Part part = Next<Part>();
    if (!rest_.empty()) Refuse();
    return part;
  }

 private:
  [[noreturn]] static void Refuse() {
    throw std::invalid_argument(
        "the key was emitted as another type than it is read as");
  }

  template <typename Tuple, size_t... kIndex>
  Tuple NextTuple(std::index_sequence<kIndex...> /*indexes*/) {
    return Tuple{Next<std::tuple_element_t<kIndex, Tuple>>()...};
  }

  uint8_t Take(bool negated = false) {
    if (rest_.empty()) Refuse();
    const char byte = rest_.front();
    rest_.remove_prefix(1);
    return static_cast<uint8_t>(negated ? -byte : byte);
  }

  std::string_view NextText() {
    if (Take() != detail::kText) Refuse();
    // An escaped 0 ends in a kEnd too.
    const std::string_view plain = rest_.substr(0, rest_.find(detail::kEnd));
    if (plain.find(detail::kEscape) == std::string_view::npos) {
      rest_.remove_prefix(plain.size());
      Take();
      return plain;
    }
    std::string& text = unescaped_.emplace_front();
    for (uint8_t byte = Take(); byte != detail::kEnd; byte = Take()) {
      text += static_cast<char>(byte == detail::kEscape ? Take() - 1 : byte);
    }
    return text;
  }

  std::string NextNumber() {
    const uint8_t tag = Take();
    if (tag == detail::kZero) return "0";
    if (tag == detail::kInfinity) return "inf";
    if (tag == detail::kMinusInfinity) return "-inf";
    if (tag == detail::kNotANumber) return "nan";
    if (tag != detail::kNegative && tag != detail::kPositive) Refuse();
    detail::Digits number;
    const bool negative = number.negative = tag == detail::kNegative;
    number.point =
        (Take(negative) - 1) * detail::kExponentBase - detail::kExponentBias;
    number.point += Take(negative) - 1;
    for (int two = Take(negative); two != detail::kEnd; two = Take(negative)) {
      number.digits +=
          static_cast<char>('0' + (two - detail::kLowestPlain) / 10);
      number.digits +=
          static_cast<char>('0' + (two - detail::kLowestPlain) % 10);
    }
    number.Trim(number.point);
    return number.Text();
  }

  std::string_view rest_;
  std::forward_list<std::string> unescaped_;
};

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_KEY_H_
