// Byte-order marks, and text in other encodings as UTF-8.

#ifndef MILLRACE_RECORDS_CODEC_ENCODING_H_
#define MILLRACE_RECORDS_CODEC_ENCODING_H_

#include <memory>
#include <string>
#include <string_view>

#include "records/codec/byte_source.h"

namespace millrace {

// As an encoding's name: every byte is passed on as it is.
inline constexpr std::string_view kRawEncoding = "raw";

struct ByteOrderMark {
  std::string_view bytes;     // Empty if there is none.
  std::string_view encoding;  // Empty for UTF-8, which needs no decoder.
};
ByteOrderMark FindByteOrderMark(std::string_view head);

// Named, it is checked. Without a name, bytes pass whether they are valid or
// not.
inline constexpr std::string_view kUtf8 = "UTF-8";

// Whether `head`, the start of a file with no mark, is UTF-16 or UTF-32.
bool LooksWide(std::string_view head);

// `name`, but kUtf8 for any spelling of that. Refuses an unknown one.
absl::StatusOr<std::string> CheckEncoding(const std::string& name);

// Whether each character is one byte, with the newline where ASCII has it.
bool IsSingleByte(const std::string& encoding);

// For text with no byte-order mark. The filter fails on bytes that are not
// valid in `encoding`.
absl::StatusOr<std::unique_ptr<Filter>> MakeDecoder(
    const std::string& encoding);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_CODEC_ENCODING_H_
