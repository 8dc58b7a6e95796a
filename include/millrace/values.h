// What Reduce and Combine read.

#ifndef MILLRACE_VALUES_H_
#define MILLRACE_VALUES_H_

#include <charconv>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "millrace/decimal.h"
#include "millrace/key.h"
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

// A value as the type that it was emitted as: a number, a Decimal or a plain
// struct. Throws if it is none.
template <typename Type>
Type ValueAs(std::string_view value) {
  if constexpr (detail::kIsTypedKey<Type>) {
    return detail::ParseAs<Type>(value);
  } else {
    static_assert(std::is_trivially_copyable_v<Type>);
    if (value.size() != sizeof(Type)) {
      throw std::invalid_argument(
          "the value was emitted as another type than it is read as");
    }
    Type result;
    std::memcpy(&result, value.data(), sizeof result);
    return result;
  }
}

// The bytes of an earlier value, for a Merge that changes them in place.
struct HeldValue {
  char* data;
  size_t size;
};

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

  template <typename Type>
  class Typed : public Iterator {
   public:
    using Iterator::Iterator;
    Typed begin() const { return *this; }
    detail::End end() const { return {}; }
    Type operator*() const { return ValueAs<Type>(Iterator::operator*()); }
  };

  // A copy would read on without telling the original.
  Values(const Values&) = delete;
  Values& operator=(const Values&) = delete;

  Iterator begin() { return Iterator(*this); }
  detail::End end() const { return {}; }

  // For a loop over the values as ValueAs gives them.
  template <typename Type>
  Typed<Type> As() {
    return Typed<Type>(*this);
  }

  // Inside a loop over the values: the whole key of the current one. It differs
  // from Reduce's key only in a plugin that groups by a prefix.
  std::string_view key() const { return {pair().key, pair().key_size}; }

  // Each of these uses up the values that are left.
  int64_t Count() {
    int64_t count = 0;
    for (; in_group_; Advance()) ++count;
    return count;
  }
  // Exact, for integers and decimals alike. Each throws if one is no number.
  Decimal Total() {
    Decimal total;
    for (; in_group_; Advance()) total += Number();
    return total;
  }
  Decimal Least() {
    return Best([](const Decimal& a, const Decimal& b) { return a < b; });
  }
  Decimal Greatest() {
    return Best([](const Decimal& a, const Decimal& b) { return a > b; });
  }

  // Throws unless they are numbers whose total is an integer of 64 bits.
  int64_t Sum() {
    std::optional<Decimal> decimals;
    const int64_t integers = Sum([&](std::string_view value) {
      if (!decimals) decimals.emplace();
      *decimals += ValueAs<Decimal>(value);
    });
    return decimals ? ValueAs<int64_t>((*decimals += integers).Text())
                    : integers;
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

  Decimal Number() {
    if (pair().value_size == MR_NUMBER) return pair().number;
    return ValueAs<Decimal>(Text());
  }

  template <typename IsBetter>
  Decimal Best(IsBetter is_better) {
    if (!in_group_) throw std::logic_error("the values are used up");
    Decimal best = Number();
    for (Advance(); in_group_; Advance()) {
      if (Decimal next = Number(); is_better(next, best))
        best = std::move(next);
    }
    return best;
  }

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
