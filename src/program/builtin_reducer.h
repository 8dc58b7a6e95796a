// The built-in ways to fold numbers, for combiners and reducers alike.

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

// Writes a line for each whole key: the key, `separator` and its numbers folded
// exactly. Each is an integer, or the text of a decimal.
absl::Status FoldNumbers(Traits::Combiner combiner, std::string_view separator,
                         GroupSource& input, ByteSink& out);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_BUILTIN_REDUCER_H_
