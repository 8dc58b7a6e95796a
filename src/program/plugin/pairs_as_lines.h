// The output of a job without Reduce: `key value` lines, or the key alone.

#ifndef MILLRACE_PROGRAM_PLUGIN_PAIRS_AS_LINES_H_
#define MILLRACE_PROGRAM_PLUGIN_PAIRS_AS_LINES_H_

#include <fmt/format.h>

#include "base/streams.h"

namespace millrace {

class PairsAsLines : public PairSink {
 public:
  explicit PairsAsLines(ByteSink& out) : out_(out) {}

  absl::Status Add(std::span<const Pair> pairs) override {
    for (const Pair& pair : pairs) {
      lines_.append(KeyOf(pair));
      if (pair.value_size > 0) lines_.push_back(' ');
      if (IsNumber(pair)) {
        const fmt::format_int digits(pair.number);
        lines_.append(digits.data(), digits.data() + digits.size());
      } else {
        lines_.append(ValueOf(pair));
      }
      lines_.push_back('\n');
      if (lines_.size() >= kWriteBytes) MR_RETURN_IF_ERROR(Flush());
    }
    return Flush();
  }

 private:
  static constexpr size_t kWriteBytes = 256 << 10;

  absl::Status Flush() {
    absl::Status status = out_.Write({lines_.data(), lines_.size()});
    lines_.clear();
    return status;
  }

  ByteSink& out_;
  fmt::memory_buffer lines_;
};

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_PLUGIN_PAIRS_AS_LINES_H_
