// Pairs as lines of text that any shuffle can carry: KEY, a tab and VALUE.
//
// Backslash, tab, LF and CR are written \\, \t, \n and \r; other controls, and
// bytes that are not UTF-8, are written \xNN. A key that has a grouping prefix
// takes two fields, the prefix and the rest, so that the first field is always
// the one to partition by. For a plugin with several inputs, a last field holds
// the input's number, from 1.

#ifndef MILLRACE_ENGINE_FORMAT_PAIR_LINES_H_
#define MILLRACE_ENGINE_FORMAT_PAIR_LINES_H_

#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/streams.h"
#include "proto/job.pb.h"

namespace millrace {

// The pair in a line without its end, unless a backslash starts no escape. Its
// bytes are written at `out`, which advances by at most the line's size.
std::optional<Pair> ParsePairLine(std::string_view line, bool has_prefix,
                                  char*& out);

// `traits` are a plugin's, and `input` is the one being mapped, from 0.
class PairLineWriter : public PairSink {
 public:
  PairLineWriter(const Traits& traits, uint32_t input, ByteSink& out);

  absl::Status Add(std::span<const Pair> pairs) override;

 private:
  const KeyPrefix prefix_;
  const std::string line_end_;
  ByteSink& out_;
  std::string lines_;
};

// Passes the pairs on input by input, since a join relies on that order; later
// inputs wait in files in `spill_dir`. A malformed line is kInvalidArgument.
absl::Status ReadPairLines(const Traits& traits, const File& stream,
                           const std::string& spill_dir, PairSink& out);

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

#endif  // MILLRACE_ENGINE_FORMAT_PAIR_LINES_H_
