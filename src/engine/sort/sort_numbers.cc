#include "engine/sort/sort_numbers.h"

#include <dlfcn.h>

#include <algorithm>
#include <bit>

#include "base/environment.h"
#include "text/vectors.h"

namespace millrace {
namespace {

using VectorSort = void (*)(hwy::uint128_t* numbers, size_t count);

constexpr auto kPrecedes = [](const hwy::uint128_t& a,
                              const hwy::uint128_t& b) {
  using Wide = unsigned __int128;
  return std::bit_cast<Wide>(a) < std::bit_cast<Wide>(b);
};

// Highway's sort is in a module of its own, as its library is slow to load (see
// text/vectors.h). Null if the module is missing, or would abort on this
// processor for lack of SSSE3.
VectorSort LoadVectorSort() {
#ifdef __x86_64__
  if (vector_level == 0) return nullptr;
#endif
  void* module = dlopen(
      (InstallPrefix() / "lib/millrace/vector_sort.so").c_str(), RTLD_NOW);
  if (module == nullptr) return nullptr;
  return reinterpret_cast<VectorSort>(dlsym(module, "millrace_vector_sort"));
}

}  // namespace

void SortNumbers(std::span<hwy::uint128_t> numbers) {
  // Equal keys are in order already.
  if (std::is_sorted(numbers.begin(), numbers.end(), kPrecedes)) return;
  // Each call of the vector sort asks the kernel for a seed.
  constexpr size_t kFew = 96;
  // Sorting so many the plain way takes about as long as loading it.
  constexpr size_t kWorthLoading = 64 << 10;
  static thread_local size_t sorted = 0;
  if (numbers.size() > kFew) sorted += numbers.size();
  if (numbers.size() > kFew && sorted > kWorthLoading) {
    static const VectorSort kSort = LoadVectorSort();
    if (kSort != nullptr) return kSort(numbers.data(), numbers.size());
  }
  std::sort(numbers.begin(), numbers.end(), kPrecedes);
}

}  // namespace millrace
