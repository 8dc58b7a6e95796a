// The module that sort_numbers.cc loads.

#include "hwy/contrib/sort/vqsort.h"

extern "C" void millrace_vector_sort(hwy::uint128_t* numbers, size_t count) {
  static thread_local const hwy::Sorter kSorter;
  kSorter(numbers, count, hwy::SortAscending());
}
