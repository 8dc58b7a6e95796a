#include "records/encoding.h"

#include <fmt/core.h>
#include <unicode/ucnv.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/log.h"

namespace millrace {
namespace {

using std::string_view_literals::operator""sv;
using Converter = icu::LocalUConverterPointer;

absl::StatusOr<Converter> OpenConverter(const std::string& encoding) {
  UErrorCode error = U_ZERO_ERROR;
  Converter converter(ucnv_open(encoding.c_str(), &error));
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr,
                      nullptr, nullptr, &error);
  if (U_SUCCESS(error)) return converter;
  return absl::InvalidArgumentError(
      fmt::format("--encoding: {} is unknown; try latin1, windows-1252, "
                  "utf-16le, shift_jis or raw",
                  Quoted(encoding)));
}

class Decoder : public Filter {
 public:
  Decoder(std::string encoding, Converter from, Converter to)
      : encoding_(std::move(encoding)),
        from_(std::move(from)),
        to_(std::move(to)) {}

  absl::StatusOr<bool> Step(std::string_view& in, std::span<char>& out,
                            bool last) override {
    constexpr size_t kMost = 1 << 30;  // ICU refuses larger buffers.
    const char* source = in.data();
    char* target = out.data();
    UErrorCode error = U_ZERO_ERROR;
    ucnv_convertEx(to_.getAlias(), from_.getAlias(), &target,
                   target + std::min(out.size(), kMost), &source,
                   source + in.size(), pivot_.data(), &pivot_read_,
                   &pivot_write_, pivot_.data() + pivot_.size(),
                   /*reset=*/0, /*flush=*/last ? 1 : 0, &error);
    in.remove_prefix(source - in.data());
    out = out.subspan(target - out.data());
    if (error == U_BUFFER_OVERFLOW_ERROR) return false;
    if (U_SUCCESS(error)) return last;
    return absl::InvalidArgumentError(fmt::format(
        "the text is not valid {}; name its encoding with --encoding",
        encoding_));
  }

 private:
  std::string encoding_;
  Converter from_;
  Converter to_;
  std::array<UChar, 4096> pivot_{};
  UChar* pivot_read_ = pivot_.data();
  UChar* pivot_write_ = pivot_.data();
};

}  // namespace

ByteOrderMark FindByteOrderMark(std::string_view head) {
  // UTF-32LE's mark starts with UTF-16LE's, so it goes first.
  static constexpr std::array<ByteOrderMark, 5> kMarks = {{
      {"\xef\xbb\xbf", ""},
      {"\xff\xfe\0\0"sv, "UTF-32LE"},
      {"\0\0\xfe\xff"sv, "UTF-32BE"},
      {"\xff\xfe", "UTF-16LE"},
      {"\xfe\xff", "UTF-16BE"},
  }};
  for (const ByteOrderMark& mark : kMarks) {
    if (head.starts_with(mark.bytes)) return mark;
  }
  return {};
}

absl::StatusOr<std::string> CheckEncoding(const std::string& name) {
  if (name.empty() || name == kRawEncoding) return name;
  MR_ASSIGN_OR_RETURN(const Converter converter, OpenConverter(name));
  return ucnv_getType(converter.getAlias()) == UCNV_UTF8 ? "" : name;
}

bool IsSingleByte(const std::string& encoding) {
  const absl::StatusOr<Converter> converter = OpenConverter(encoding);
  if (!converter.ok() || ucnv_getMaxCharSize(converter->getAlias()) != 1) {
    return false;
  }
  UErrorCode error = U_ZERO_ERROR;
  const char* newline = "\n";
  return ucnv_getNextUChar(converter->getAlias(), &newline, newline + 1,
                           &error) == '\n';
}

absl::StatusOr<std::unique_ptr<Filter>> MakeDecoder(
    const std::string& encoding) {
  MR_ASSIGN_OR_RETURN(Converter from, OpenConverter(encoding));
  MR_ASSIGN_OR_RETURN(Converter to, OpenConverter("UTF-8"));
  return std::make_unique<Decoder>(encoding, std::move(from), std::move(to));
}

}  // namespace millrace
