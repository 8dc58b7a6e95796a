// Sorts 128-bit numbers, with vectors once there are enough to pay for them.

#ifndef MILLRACE_ENGINE_SORT_SORT_NUMBERS_H_
#define MILLRACE_ENGINE_SORT_SORT_NUMBERS_H_

#include <span>

#include "hwy/base.h"

namespace millrace {

void SortNumbers(std::span<hwy::uint128_t> numbers);

}  // namespace millrace

#endif  // MILLRACE_ENGINE_SORT_SORT_NUMBERS_H_
