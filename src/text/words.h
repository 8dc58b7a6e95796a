// Finds words: runs of Unicode letters (general category L) in UTF-8.

#ifndef MILLRACE_TEXT_WORDS_H_
#define MILLRACE_TEXT_WORDS_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "millrace/abi.h"

namespace millrace {

// What ends a word, though whoever wrote the text may not have meant it to.
inline constexpr uint32_t kNotUtf8 = 1;  // Or a NUL, as in UTF-16.
inline constexpr uint32_t kSeparateAccent = 2;

struct WordScan {
  size_t edges = 0;  // Twice the number of words.
  size_t used = 0;   // The next scan starts here.
  uint32_t oddities = 0;
};

// Scans the start of `text`, and stores where each word starts and ends in
// `edges`, which holds MR_SCAN_CAPACITY. Reads nothing outside `text`.
WordScan ScanWords(std::string_view text, uint32_t* edges);

}  // namespace millrace

#endif  // MILLRACE_TEXT_WORDS_H_
