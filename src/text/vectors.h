// Which of the forms of a SIMD function this processor runs.
//
// Highway's own dispatch is in its shared library, which calibrates a timer for
// 4 ms whenever it is loaded. That would be a sixth of a small job's time.

#ifndef MILLRACE_TEXT_VECTORS_H_
#define MILLRACE_TEXT_VECTORS_H_

#include <array>

namespace millrace {

// 0 for plain code, and 1 to 3 for x86-64-v2 to v4. Tests lower it.
inline int vector_level = [] {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("x86-64-v4")) return 3;
  if (__builtin_cpu_supports("x86-64-v3")) return 2;
  if (__builtin_cpu_supports("x86-64-v2")) return 1;
#endif
  return 0;
}();

// `forms` are by level, and null where the compiler made none.
template <typename Function>
Function* BestForm(const std::array<Function*, 4>& forms) {
  int level = vector_level;
  while (forms[level] == nullptr) --level;
  return forms[level];
}

// For a function that hwy/foreach_target.h has compiled for each target.
#define MR_BEST_FORM(function)                                    \
  BestForm<decltype(HWY_STATIC_DISPATCH(function))>(              \
      {&HWY_STATIC_DISPATCH(function), HWY_CHOOSE_SSE4(function), \
       HWY_CHOOSE_AVX2(function), HWY_CHOOSE_AVX3(function)})

}  // namespace millrace

#endif  // MILLRACE_TEXT_VECTORS_H_
