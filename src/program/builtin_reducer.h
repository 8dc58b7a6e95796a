// The built-in ways to fold integers, for combiners and reducers alike.

#ifndef MILLRACE_PROGRAM_BUILTIN_REDUCER_H_
#define MILLRACE_PROGRAM_BUILTIN_REDUCER_H_

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/streams.h"
#include "proto/job.pb.h"

namespace millrace {

inline bool IsBuiltIn(Traits::Combiner combiner) {
  return combiner == Traits::SUM || combiner == Traits::MIN ||
         combiner == Traits::MAX;
}

// Folds `number` into `total`. Returns false if a sum wrapped around.
inline bool Fold(Traits::Combiner combiner, int64_t& total, int64_t number) {
  if (combiner == Traits::SUM) {
    return !__builtin_add_overflow(total, number, &total);
  }
  total = combiner == Traits::MIN ? std::min(total, number)
                                  : std::max(total, number);
  return true;
}

// Writes a line for each whole key: the key, `separator` and its numbers
// folded. A total that does not fit in 64 bits is a fault that names the key.
absl::Status FoldNumbers(Traits::Combiner combiner, std::string_view separator,
                         GroupSource& input, ByteSink& out);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_BUILTIN_REDUCER_H_
