// Pairs as lines of text that any shuffle can carry: KEY, a tab and VALUE.
//
// Backslash, tab, LF and CR are written \\, \t, \n and \r; other controls, and
// bytes that are not UTF-8, are written \xNN. A key that has a grouping prefix
// takes two fields, the prefix and the rest, so that the first field is always
// the one to partition by.

#ifndef MILLRACE_ENGINE_PAIR_LINES_H_
#define MILLRACE_ENGINE_PAIR_LINES_H_

#include <string>
#include <string_view>

#include "base/streams.h"
#include "proto/job.pb.h"

namespace millrace {

// `traits` are a plugin's.
class PairLineWriter : public PairSink {
 public:
  PairLineWriter(const Traits& traits, ByteSink& out)
      : prefix_(traits.key_prefix()), out_(out) {}

  absl::Status Add(std::span<const Pair> pairs) override;

 private:
  const KeyPrefix prefix_;
  ByteSink& out_;
  std::string lines_;
};

// With `numbers`, each value must be an integer, and is passed on as one. A
// line that is malformed is kInvalidArgument.
absl::Status ReadPairLines(const Traits& traits, bool numbers,
                           ChunkSource& lines, PairSink& out);

// Escapes all that is written to it but the newlines.
class LineEscaper : public ByteSink {
 public:
  explicit LineEscaper(ByteSink& out) : out_(out) {}

  absl::Status Write(std::string_view bytes) override;

 private:
  ByteSink& out_;
  std::string escaped_;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_PAIR_LINES_H_
