// Finds out which members a job has, and what they take.

#ifndef MILLRACE_JOB_MEMBERS_H_
#define MILLRACE_JOB_MEMBERS_H_

#include <string_view>
#include <type_traits>
#include <utility>

#include "millrace/key.h"
#include "millrace/values.h"

namespace millrace {
inline namespace sdk {

namespace detail {

// Whether Job has anything of this name, be it private, overloaded or generic:
// the name is then ambiguous in a class that also inherits it from elsewhere.
// So a member that cannot be used is a compile error, and is never left out.
template <typename Job, typename Other>
struct Both : Job, Other {};

#define MILLRACE_DETECT(member)            \
  struct With_##member {                   \
    int member;                            \
  };                                       \
  template <typename Job, typename = void> \
  constexpr bool has_##member = true;      \
  template <typename Job>                  \
  constexpr bool has_##member<             \
      Job, std::void_t<decltype(&Both<Job, With_##member>::member)>> = false
MILLRACE_DETECT(map);
MILLRACE_DETECT(Map);
MILLRACE_DETECT(reduce);
MILLRACE_DETECT(Reduce);
MILLRACE_DETECT(Combine);
MILLRACE_DETECT(FinishMap);
MILLRACE_DETECT(FinishReduce);
MILLRACE_DETECT(Partition);
MILLRACE_DETECT(kCombiner);
MILLRACE_DETECT(kMixedValues);
MILLRACE_DETECT(kTotalOrder);
MILLRACE_DETECT(kGroupSeparator);
MILLRACE_DETECT(kGroupBytes);
MILLRACE_DETECT(kInputs);
MILLRACE_DETECT(kColumnNeed);
MILLRACE_DETECT(kDefaultReducers);
MILLRACE_DETECT(kReads);
MILLRACE_DETECT(kRepeatWhile);
#undef MILLRACE_DETECT

template <typename Job, typename = void>
inline constexpr bool has_Columns = false;
template <typename Job>
inline constexpr bool
    has_Columns<Job, std::void_t<decltype(std::declval<Job&>().Columns())>> =
        true;

// The type of a function's first parameter.
template <typename Result, typename First, typename... Rest>
std::decay_t<First> FirstOf(Result (*)(First, Rest...));
template <typename Result, typename Class, typename First, typename... Rest>
std::decay_t<First> FirstOf(Result (Class::*)(First, Rest...));
template <typename Result, typename Class, typename First, typename... Rest>
std::decay_t<First> FirstOf(Result (Class::*)(First, Rest...) const);

// The type of the key that Job's Reduce takes.
template <typename Job, typename First = decltype(FirstOf(&Job::Reduce))>
std::enable_if_t<kIsTypedKey<First>, First> KeyTypeOf(int);
template <typename Job>
std::string_view KeyTypeOf(...);
template <typename Job>
using KeyType = decltype(KeyTypeOf<Job>(0));

// Whether Job's Map, or Reduce, can be called with these arguments.
template <typename Job, typename... Arguments>
constexpr auto CanMap(int)
    -> decltype(std::declval<Job&>().Map(std::declval<Arguments>()...), true) {
  return true;
}
template <typename Job, typename... Arguments>
constexpr bool CanMap(...) {
  return false;
}

template <typename Job, typename Out>
constexpr auto CanReduceTo(int)
    -> decltype(std::declval<Job&>().Reduce(std::declval<KeyType<Job>>(),
                                            std::declval<Values&>(),
                                            std::declval<Out&>()),
                true) {
  return true;
}
template <typename Job, typename Out>
constexpr bool CanReduceTo(...) {
  return false;
}

}  // namespace detail

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_JOB_MEMBERS_H_
