#include "records/codec/encoding.h"

#include <fmt/core.h>
#include <unicode/ucnv.h>
#include <unicode/utf16.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/log.h"
#include "text/characters.h"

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

// `head` as code units of `width` bytes.
std::vector<uint32_t> UnitsOf(std::string_view head, size_t width,
                              bool big_endian) {
  std::vector<uint32_t> units(head.size() / width);
  for (size_t at = 0; at < units.size() * width; ++at) {
    const size_t place = big_endian ? width - 1 - at % width : at % width;
    units[at / width] |= uint32_t{static_cast<uint8_t>(head[at])}
                         << (8 * place);
  }
  return units;
}

bool IsBlank(uint32_t c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool IsControl(uint32_t c) { return c < ' ' && !IsBlank(c); }

// Whether `units`, which are `head`, make better text than its bytes do.
bool ReadAsText(const std::vector<uint32_t>& units, std::string_view head) {
  const auto count = [&](auto test) -> size_t {
    return std::ranges::count_if(units, test);
  };
  for (bool in_pair = false; const uint32_t unit : units) {
    if (IsControl(unit) || unit > 0x10FFFF ||
        U16_IS_TRAIL(unit) != std::exchange(in_pair, U16_IS_LEAD(unit))) {
      return false;
    }
  }
  const size_t ascii = count([](uint32_t c) { return c < 0x80; });
  if (ascii > 1 && 2 * ascii > units.size()) return true;

  // Other scripts show by their blanks. In narrow text with stray NULs, most LF
  // bytes would fall within other characters. They do so in wide text only by
  // chance, or all the time (Gujarati and Gurmukhi).
  const size_t low = count([](uint32_t c) { return (c & 0xFF) == '\n'; });
  const size_t high = count([](uint32_t c) { return c >> 8 == '\n'; });
  if (count(IsBlank) == 0 || (high > 0 && 2 * high < units.size()) ||
      2 * count([](uint32_t c) { return c == '\n'; }) < low) {
    return false;
  }
  constexpr size_t kLongestCutCharacter = 3;
  return ValidUtf8Size(head) + kLongestCutCharacter < head.size() ||
         std::ranges::any_of(
             head, [](uint8_t byte) { return byte != 0 && IsControl(byte); });
}

}  // namespace

bool LooksWide(std::string_view head) {
  head = head.substr(0, 1024);
  if (head.find('\0') == std::string_view::npos) return false;
  for (const size_t width : {2, 4}) {
    if (head.size() % width == 0 &&
        (ReadAsText(UnitsOf(head, width, false), head) ||
         ReadAsText(UnitsOf(head, width, true), head))) {
      return true;
    }
  }
  return false;
}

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
  return ucnv_getType(converter.getAlias()) == UCNV_UTF8 ? std::string(kUtf8)
                                                         : name;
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
  if (const UConverterType type = ucnv_getType(from.getAlias());
      type == UCNV_UTF16 || type == UCNV_UTF32) {
    return absl::InvalidArgumentError(fmt::format(
        "it has no byte-order mark, so name the order too: --encoding "
        "utf-{0}le, as from Windows, or utf-{0}be",
        type == UCNV_UTF16 ? 16 : 32));
  }
  MR_ASSIGN_OR_RETURN(Converter to, OpenConverter("UTF-8"));
  return std::make_unique<Decoder>(encoding, std::move(from), std::move(to));
}

}  // namespace millrace
