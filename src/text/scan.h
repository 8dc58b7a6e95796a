// SIMD scanning for single bytes and for substrings. None of these reads
// outside `text`.

#ifndef MILLRACE_TEXT_SCAN_H_
#define MILLRACE_TEXT_SCAN_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "millrace/abi.h"

namespace millrace {

// Scans the start of `text` for the bytes `a` and `b`. Stores their offsets in
// `offsets`, which holds MR_SCAN_CAPACITY, returns how many there are, and sets
// `used` to the bytes scanned.
size_t ScanBytes(std::string_view text, char a, char b, uint32_t* offsets,
                 size_t* used);

struct LineCensus {
  size_t newlines = 0;
  bool has_carriage_return = false;
  bool may_have_mark =
      false;  // False if no byte could start a byte-order mark.
};
LineCensus CountLines(std::string_view text);

// The offset of the first `needle` in `text`, or text.size().
size_t FindText(std::string_view text, std::string_view needle);

}  // namespace millrace

#endif  // MILLRACE_TEXT_SCAN_H_
