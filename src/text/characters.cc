#include "text/characters.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/unorm2.h>
#include <unicode/utf8.h>

#include <cstring>

namespace millrace {
namespace {

constexpr UChar32 kMongolianVowelSeparator = 0x180E;
constexpr UChar32 kZeroWidthSpace = 0x200B;
constexpr UChar32 kNonJoiner = 0x200C;
constexpr UChar32 kJoiner = 0x200D;

const uint8_t* BytesOf(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

}  // namespace

// As in Unicode's rules for word boundaries (UAX 29, WB4).
Character LookUpCharacter(UChar32 c) {
  const uint32_t category = U_GET_GC_MASK(c);
  // Malayalam and Sinhala words can end in a joiner.
  if (c == kJoiner) return {Character::kMark};
  if ((category & U_GC_CF_MASK) != 0 && c != kZeroWidthSpace &&
      u_hasBinaryProperty(c, UCHAR_DEFAULT_IGNORABLE_CODE_POINT)) {
    // These two are part of how a word is spelled.
    return {Character::kJoiner,
            c != kNonJoiner && c != kMongolianVowelSeparator};
  }
  if ((category & (U_GC_L_MASK | U_GC_M_MASK)) == 0) return {Character::kOther};
  return {(category & U_GC_L_MASK) != 0 ? Character::kLetter : Character::kMark,
          u_getIntPropertyValue(c, UCHAR_NFC_QUICK_CHECK) != UNORM_YES,
          u_getCombiningClass(c) != 0};
}

bool UsualSpelling(std::string_view word, std::string& usual) {
  std::string visible;
  size_t copied = 0;
  bool may_change = false;
  for (size_t end = 0; end < word.size();) {
    const size_t start = end;
    UChar32 c = 0;
    U8_NEXT_OR_FFFD(BytesOf(word), end, word.size(), c);
    const Character character = CharacterOf(c);
    may_change |= character.may_respell || character.may_reorder;
    if (character.role == Character::kJoiner && character.may_respell) {
      visible += word.substr(copied, start - copied);
      copied = end;
    }
  }
  if (!may_change) return false;
  const std::string_view text =
      copied == 0 ? word : visible.append(word.substr(copied));

  usual.clear();
  icu::StringByteSink<std::string> sink(&usual);
  UErrorCode error = U_ZERO_ERROR;
  icu::Normalizer2::getNFCInstance(error)->normalizeUTF8(0, text, sink, nullptr,
                                                         error);
  return U_SUCCESS(error) && usual != word;
}

size_t ValidUtf8Size(std::string_view text) {
  constexpr uint64_t kHighBits = 0x8080808080808080;
  for (size_t end = 0; end < text.size();) {
    if (uint64_t eight = 0; text.size() - end >= sizeof(eight)) {
      std::memcpy(&eight, &text[end], sizeof(eight));
      if ((eight & kHighBits) == 0) {
        end += sizeof(eight);
        continue;
      }
    }
    const size_t start = end;
    UChar32 c = 0;
    U8_NEXT(BytesOf(text), end, text.size(), c);
    if (c < 0) return start;
  }
  return text.size();
}

}  // namespace millrace
