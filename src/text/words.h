// Finds words in UTF-8: runs of letters, with their marks and joiners.

#ifndef MILLRACE_TEXT_WORDS_H_
#define MILLRACE_TEXT_WORDS_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "millrace/abi.h"

namespace millrace {

struct WordScan {
  size_t edges = 0;          // Twice the number of words.
  size_t used = 0;           // The next scan starts here.
  bool may_respell = false;  // UsualSpelling may change one of the words.
  bool met_invalid = false;  // Bytes that are not UTF-8. A word ends at them.
};

// Scans the start of `text`, and stores where each word starts and ends in
// `edges`, which holds MR_SCAN_CAPACITY. Reads nothing outside `text`.
WordScan ScanWords(std::string_view text, uint32_t* edges);

}  // namespace millrace

#endif  // MILLRACE_TEXT_WORDS_H_
