// Fast ways to work with text. The views that they give point into the text.

#ifndef MILLRACE_TEXT_H_
#define MILLRACE_TEXT_H_

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "millrace/host.h"

namespace millrace {
inline namespace sdk {
namespace detail {

struct End {};

// A temporary string is gone before a loop over its parts begins.
template <typename Text>
using IfTemporary =
    std::enable_if_t<std::is_same_v<std::remove_const_t<Text>, std::string>>;

}  // namespace detail

// The runs of Unicode letters in UTF-8 text, for one range-based for loop.
class Words {
 public:
  class Iterator {
   public:
    explicit Iterator(Words& words) : words_(words) { Scan(); }
    std::string_view operator*() const {
      return {base_ + edge_[0], edge_[1] - edge_[0]};
    }
    void operator++() {
      edge_ += 2;
      if (edge_ == end_) Scan();
    }
    bool operator!=(detail::End) const { return edge_ != end_; }

   private:
    void Scan() {
      detail::Pulse();
      edge_ = end_ = words_.edges_;
      while (edge_ == end_ && !words_.rest_.empty()) {
        size_t used = 0;
        base_ = words_.rest_.data();
        end_ += detail::Host().scan_words(detail::ToBytes(words_.rest_),
                                          words_.edges_, &used);
        words_.rest_.remove_prefix(used);
      }
    }

    Words& words_;
    const char* base_ = nullptr;
    const uint32_t* edge_;
    const uint32_t* end_;
  };

  explicit Words(std::string_view text) : rest_(text) {}
  template <typename Text, typename = detail::IfTemporary<Text>>
  explicit Words(Text&&) = delete;
  Iterator begin() { return Iterator(*this); }
  detail::End end() const { return {}; }

 private:
  std::string_view rest_;
  uint32_t edges_[MR_SCAN_CAPACITY];
};

// The parts of a text that each end in `terminator`, without it, for one
// range-based for loop. The last part need not end in one, unless it is empty.
class Parts {
 public:
  class Iterator {
   public:
    explicit Iterator(Parts& parts)
        : parts_(parts), start_(parts.rest_.data()) {
      Scan();
    }
    std::string_view operator*() const {
      return {start_, static_cast<size_t>(stop_ - start_)};
    }
    void operator++() {
      detail::Pulse();
      start_ = stop_ + 1;
      if (++offset_ < end_) {
        stop_ = base_ + *offset_;
      } else {
        Scan();
      }
    }
    bool operator!=(detail::End) const { return stop_ != nullptr; }

   private:
    void Scan() {
      std::string_view& rest = parts_.rest_;
      offset_ = end_ = parts_.offsets_;
      while (offset_ == end_ && !rest.empty()) {
        size_t used = 0;
        base_ = rest.data();
        end_ += detail::Host().scan_byte(
            detail::ToBytes(rest), parts_.terminator_, parts_.offsets_, &used);
        rest.remove_prefix(used);
      }
      if (offset_ != end_) {
        stop_ = base_ + *offset_;
      } else {
        stop_ = start_ < rest.data() ? rest.data() : nullptr;
      }
    }

    Parts& parts_;
    const char* start_;
    const char* stop_ = nullptr;  // Null at the end.
    const char* base_ = nullptr;
    const uint32_t* offset_;
    const uint32_t* end_;
  };

  Parts(std::string_view text, char terminator)
      : rest_(text), terminator_(terminator) {}
  template <typename Text, typename = detail::IfTemporary<Text>>
  Parts(Text&&, char) = delete;
  Iterator begin() { return Iterator(*this); }
  detail::End end() const { return {}; }

 private:
  std::string_view rest_;
  char terminator_;
  uint32_t offsets_[MR_SCAN_CAPACITY];
};

inline Parts Lines(std::string_view text) { return {text, '\n'}; }
template <typename Text, typename = detail::IfTemporary<Text>>
Parts Lines(Text&&) = delete;

// What comes before and after the first `separator`. Without one, the text and
// nothing.
inline std::pair<std::string_view, std::string_view> Cut(std::string_view text,
                                                         char separator) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, text.substr(text.size())};
  return {{text.data(), at}, {text.data() + at + 1, text.size() - at - 1}};
}

// The strings of a container, with `separator` between them.
template <typename Strings>
std::string Join(const Strings& strings, std::string_view separator) {
  std::string joined;
  std::string_view before;
  for (const std::string_view text : strings) {
    joined.append(std::exchange(before, separator)).append(text);
  }
  return joined;
}

// The offset of the first `needle` in `text`, or text.size().
inline size_t Find(std::string_view text, std::string_view needle) {
  return detail::Host().find(detail::ToBytes(text), detail::ToBytes(needle));
}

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

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_TEXT_H_
