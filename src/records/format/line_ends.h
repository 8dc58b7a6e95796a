// Makes lines plain, however they were saved: they end in LF, and start with no
// byte-order mark.

#ifndef MILLRACE_RECORDS_FORMAT_LINE_ENDS_H_
#define MILLRACE_RECORDS_FORMAT_LINE_ENDS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "millrace/abi.h"
#include "records/codec/byte_source.h"

namespace millrace {

inline constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";

// How far past a CR an LF is looked for, before the CR is taken to end a line.
inline constexpr size_t kLineEndHorizon = 64 << 10;

// Whether the lines of the file that `head` starts end in a lone CR, as Excel
// for Mac saves them. Elsewhere a lone CR is text.
bool HasMacLineEnds(std::string_view head, bool is_whole_file);

// The length of `text` up to and with its last newline.
size_t WholeLinesSize(std::string_view text);

// Turns each lone CR into LF. A last byte stays, as an LF may follow it.
void ReplaceLoneCarriageReturns(std::span<char> text);

// Both move the text up, and return its new size.

// Turns each CRLF of `lines`, which end in LF, into LF.
size_t RemoveCarriageReturns(std::span<char> lines);
// Removes the marks that `cat` has left at the starts of lines.
size_t RemoveMarks(std::span<char> lines);

// Makes each of `records`, which lie in `text` with one line end after each,
// end in LF. It moves them up, and returns the text's new size.
size_t EndRecordsInLf(std::span<char> text, std::span<MrBytes> records);

// Turns CRLF into LF in a stream, and with `lone_too` also CR.
std::unique_ptr<Filter> MakeLineEndFilter(bool lone_too);

uint64_t CountLineEnds(std::string_view text, bool may_be_lone_cr);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_FORMAT_LINE_ENDS_H_
