// What Map reads.

#ifndef MILLRACE_CHUNK_H_
#define MILLRACE_CHUNK_H_

#include <string_view>

#include "millrace/records.h"
#include "millrace/text.h"

namespace millrace {
inline namespace sdk {

// Whole records from one file, valid until Map returns. Where a chunk starts
// and ends must make no difference to Map.
class Chunk {
 public:
  explicit Chunk(const MrChunk& chunk) : chunk_(chunk) {}

  // Each line ends in a bare newline.
  std::string_view text() const {
    if (chunk_.record_views != nullptr && RecordEnding().back() != '\n') {
      throw Refusal(
          "this plugin reads lines or words, so a delimiter of its records "
          "must end in \\n");
    }
    return detail::ToView(chunk_.text);
  }
  // The file's name as the user typed it.
  std::string_view file() const { return detail::ToView(chunk_.file); }
  // Which INPUT argument the file came from, from 0.
  uint32_t input() const { return chunk_.input; }

  // Whether its first record is the first of the file, and so may be a header.
  bool starts_file() const { return chunk_.starts_file != 0; }
  // Whether each record is one or more lines, and a newline follows it.
  bool has_lines() const { return chunk_.lines_per_record > 0; }

  sdk::Words Words() const { return sdk::Words(text()); }
  Parts Lines() const { return sdk::Lines(text()); }
  sdk::Records Records() const { return sdk::Records(chunk_); }

 private:
  const MrChunk& chunk_;
};

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_CHUNK_H_
