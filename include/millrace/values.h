// What Reduce and Combine read.

#ifndef MILLRACE_VALUES_H_
#define MILLRACE_VALUES_H_

#include <charconv>
#include <cstdint>
#include <iterator>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "millrace/text.h"

namespace millrace {
inline namespace sdk {

namespace detail {

// A pair's value. That of a number is written to `digits`.
inline std::string_view TextOf(const MrPair& pair, char (&digits)[20]) {
  if (pair.value_size != MR_NUMBER) return {pair.value, pair.value_size};
  const char* end = std::to_chars(digits, std::end(digits), pair.number).ptr;
  return {digits, static_cast<size_t>(end - digits)};
}

}  // namespace detail

// The values of one key, in input order. They stream past once and need not fit
// in memory, so each view is valid only until the next value.
class Values {
 public:
  class Iterator {
   public:
    explicit Iterator(Values& values) : values_(values) {}
    std::string_view operator*() const { return values_.Text(); }
    void operator++() {
      detail::Pulse();
      if (values_.in_group_)
        values_.Advance();  // Sum or Count may have ended it.
    }
    bool operator!=(detail::End) const { return values_.in_group_; }

   private:
    Values& values_;
  };

  // A copy would read on without telling the original.
  Values(const Values&) = delete;
  Values& operator=(const Values&) = delete;

  Iterator begin() { return Iterator(*this); }
  detail::End end() const { return {}; }

  // Inside a loop over the values: the whole key of the current one. It differs
  // from Reduce's key only in a plugin that groups by a prefix.
  std::string_view key() const { return {pair().key, pair().key_size}; }

  // Each of these uses up the values that are left.
  int64_t Count() {
    int64_t count = 0;
    for (; in_group_; Advance()) ++count;
    return count;
  }
  // Throws if one is no integer, or if the total does not fit in 64 bits.
  int64_t Sum() {
    return Sum([](std::string_view value) {
      throw std::invalid_argument("the value \"" +
                                  std::string(value.substr(0, 100)) +
                                  "\" is not an integer");
    });
  }

  // For kMixedValues: totals the integers, and calls `visit(value)` for each
  // other value.
  template <typename Visit>
  int64_t Sum(Visit visit) {
    int64_t total = 0;
    int64_t wraps = 0;
    for (; in_group_; Advance()) {
      const std::optional<int64_t> number =
          pair().value_size == MR_NUMBER ? pair().number : ParseInteger(Text());
      if (!number) {
        visit(Text());
      } else if (__builtin_add_overflow(total, *number, &total)) {
        wraps += *number < 0 ? -1 : 1;
      }
    }
    if (wraps != 0) throw std::overflow_error("the sum overflows 64 bits");
    return total;
  }

  // For the SDK: calls `visit(key, values)` for each group that the host has.
  template <typename Visit>
  static void ForEachGroup(Visit visit) {
    Values values;
    std::string kept_key;
    MrBytes& current_key = *detail::host->current_key;
    for (values.Fetch(); values.batch_.count > 0; values.Count()) {
      std::string_view key = values.key();
      // The batch's last group outlives the batch.
      if (values.index_ == values.last_start_) key = kept_key = key;
      detail::Pulse();
      values.in_group_ = true;
      current_key = detail::ToBytes(key);
      try {
        visit(key, values);
      } catch (...) {
        static std::string failed_key;  // Outlives the unwinding.
        current_key = detail::ToBytes(failed_key = key);
        throw;
      }
      current_key = {};
    }
  }

 private:
  Values() = default;

  const MrPair& pair() const { return batch_.pairs[index_]; }

  std::string_view Text() { return detail::TextOf(pair(), digits_); }

  void Advance() {
    if (++index_ == batch_.count) Fetch();
    in_group_ = batch_.count > 0 && batch_.starts[index_] == 0;
  }

  __attribute__((noinline)) void Fetch() {
    batch_ = {};
    index_ = 0;
    in_group_ = false;
    detail::Check(detail::host->next_groups(&batch_));
    last_start_ = batch_.count > 0 ? batch_.count - 1 : 0;
    while (last_start_ > 0 && batch_.starts[last_start_] == 0) --last_start_;
  }

  MrGroups batch_ = {};
  size_t index_ = 0;
  size_t last_start_ = 0;
  bool in_group_ = false;
  char digits_[20];
};

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_VALUES_H_
