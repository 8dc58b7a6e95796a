// Fast ways to work with text. The views that they give last as long as the
// text does.

#ifndef MILLRACE_TEXT_H_
#define MILLRACE_TEXT_H_

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "millrace/host.h"
#include "millrace/numbers.h"

namespace millrace {
inline namespace sdk {
namespace detail {

struct End {};

// A temporary string is gone before a loop over its parts begins.
template <typename Text>
using IfTemporary =
    std::enable_if_t<std::is_same_v<std::remove_const_t<Text>, std::string>>;

}  // namespace detail

// The words of UTF-8 text, for one range-based for loop. A word is a run of
// letters with their marks and joiners, in its usual spelling (see abi.h).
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
      const Batch batch = words_.NextBatch();
      base_ = batch.base;
      edge_ = batch.edges;
      end_ = batch.end;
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
  struct Batch {
    const char* base = nullptr;
    const uint32_t* edges = nullptr;
    const uint32_t* end = nullptr;
  };

  // Empty at the end. Words that may need another spelling come one at a time,
  // so that the loop over all others need not ask.
  __attribute__((noinline)) Batch NextBatch() {
    detail::Pulse();
    while (scanned_.edges == scanned_.end && !rest_.empty()) {
      size_t used = 0;
      int respell = 0;
      const size_t count = detail::Host().scan_spelled_words(
          detail::ToBytes(rest_), edges_, &used, &respell);
      scanned_ = {rest_.data(), edges_, edges_ + count};
      rest_.remove_prefix(used);
      if (count > 0 && respell == 0) return std::exchange(scanned_, {});
    }
    if (scanned_.edges == scanned_.end) return {};
    const uint32_t* const edge =
        std::exchange(scanned_.edges, scanned_.edges + 2);
    const MrBytes word = detail::Host().usual_spelling(
        {scanned_.base + edge[0], edge[1] - edge[0]});
    one_word_[1] = static_cast<uint32_t>(word.size);
    return {word.data, one_word_, one_word_ + 2};
  }

  std::string_view rest_;
  Batch scanned_;
  uint32_t one_word_[2] = {};
  uint32_t edges_[MR_SCAN_CAPACITY];
};

// The parts of a text between its separators, for one range-based for loop.
// There is always one more of them than of those, so some may be empty.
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
            detail::ToBytes(rest), parts_.separator_, parts_.offsets_, &used);
        rest.remove_prefix(used);
      }
      if (offset_ != end_) {
        stop_ = base_ + *offset_;
      } else {
        const bool has_last =
            std::exchange(parts_.last_is_due_, false) &&
            (start_ < rest.data() || parts_.keeps_empty_last_);
        stop_ = has_last ? rest.data() : nullptr;
      }
    }

    Parts& parts_;
    const char* start_;
    const char* stop_ = nullptr;  // Null at the end.
    const char* base_ = nullptr;
    const uint32_t* offset_;
    const uint32_t* end_;
  };

  Parts(std::string_view text, char separator)
      : Parts(text, separator, /*keeps_empty_last=*/true) {}
  template <typename Text, typename = detail::IfTemporary<Text>>
  Parts(Text&&, char) = delete;
  Iterator begin() { return Iterator(*this); }
  detail::End end() const { return {}; }

 private:
  friend Parts Lines(std::string_view text);

  Parts(std::string_view text, char separator, bool keeps_empty_last)
      : rest_(text.data() != nullptr ? text : ""),
        separator_(separator),
        keeps_empty_last_(keeps_empty_last) {}

  std::string_view rest_;
  char separator_;
  bool keeps_empty_last_;
  bool last_is_due_ = true;  // The part that no separator ends.
  uint32_t offsets_[MR_SCAN_CAPACITY];
};

// Without their newlines. The last line need not have one.
inline Parts Lines(std::string_view text) {
  return {text, '\n', /*keeps_empty_last=*/false};
}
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

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_TEXT_H_
