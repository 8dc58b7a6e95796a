#include "text/words.h"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include "text/characters.h"
#include "text/vectors.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "text/words.cc"
#include "hwy/foreach_target.h"
// Must follow foreach_target.h.
#include "text/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace millrace::HWY_NAMESPACE {

// For each lead byte of a two-byte character, the longest run of second bytes
// that make letters. That settles most Latin, Greek, Cyrillic, Hebrew and
// Arabic text without decoding it.
struct TwoByteLetters {
  TwoByteLetters() {
    for (int lead = 2; lead < 32; ++lead) {
      for (int trail = 0, run = 0; trail < 64; ++trail) {
        const UChar32 c = lead << 6 | trail;
        // The Greek numeral sign is the one such letter that NFC replaces.
        run = u_isalpha(c) && c != 0x374 ? run + 1 : 0;
        if (run <= count[lead]) continue;
        count[lead] = run;
        first[lead] = 0x80 + trail + 1 - run;
      }
    }
  }

  alignas(16) uint8_t first[32] = {};
  alignas(16) uint8_t count[32] = {};
};

// Bit i is set if one of the letters in `table` starts at `block + i`.
HWY_INLINE uint64_t TwoByteLetterStarts(const TwoByteLetters& table,
                                        const uint8_t* block) {
#if HWY_TARGET == HWY_SCALAR  // It has no table look-up.
  static_cast<void>(table), static_cast<void>(block);
  return 0;
#else
  return BitsWhere(block, [&](const uint8_t* p) HWY_ATTR {
    const auto lead = hn::Sub(LoadBytes(p), Each(0xC0));
    const auto look_up = [&](const uint8_t* row) HWY_ATTR {
      const auto index = hn::And(lead, Each(15));
      return hn::IfThenElse(
          hn::Lt(lead, Each(16)),
          hn::TableLookupBytes(hn::LoadDup128(kBytes, row), index),
          hn::TableLookupBytes(hn::LoadDup128(kBytes, row + 16), index));
    };
    return hn::And(hn::Lt(lead, Each(32)),
                   hn::Lt(hn::Sub(LoadBytes(p + 1), look_up(table.first)),
                          look_up(table.count)));
  });
#endif
}

// Finds the bytes of words beyond ASCII, one block after another.
class WideLetters {
 public:
  explicit WideLetters(std::string_view text) : text_(text) {}

  // Adds those to `letters`, the block's ASCII ones. `unusual` marks its bytes
  // over 127, and `in_word` is 1 if the byte before it is in a word.
  HWY_INLINE uint64_t InBlock(const uint8_t* block, size_t at, uint64_t letters,
                              uint64_t unusual, uint64_t in_word) {
    static const TwoByteLetters kTable;
    const uint64_t starts = TwoByteLetterStarts(kTable, block);
    letters |= letters_carried_ | starts | starts << 1;
    unusual &= ~(letters | decoded_carried_);
    letters_carried_ = decoded_carried_ = starts >> 63;

    while (unusual != 0) {
      const size_t bit = hwy::Num0BitsBelowLS1Bit_Nonzero64(unusual);
      size_t end = at + bit;
      const bool follows_word = ((letters << 1 | in_word) >> bit & 1) != 0;
      const bool is_in_word = TakeCharacter(end, follows_word);
      const uint64_t span = (uint64_t{1} << (end - at - bit)) - 1;
      const uint64_t carried = span >> 1 >> (63 - bit);
      unusual &= ~(span << bit);
      decoded_carried_ |= carried;
      if (is_in_word) {
        letters |= span << bit;
        letters_carried_ |= carried;
      }
    }
    return letters;
  }

  WordScan Result(size_t edges, size_t used) const {
    return {edges, used, may_respell_, met_invalid_};
  }

 private:
  // Moves `at` past a character. Its role is kUnknown if it is not UTF-8.
  HWY_INLINE Character Decode(size_t& at) const {
    UChar32 c = 0;
    U8_NEXT(reinterpret_cast<const uint8_t*>(text_.data()), at, text_.size(),
            c);
    return c < 0 ? Character{} : CharacterOf(c);
  }

  // Moves `at` past a character, and says whether that is part of a word.
  HWY_INLINE bool TakeCharacter(size_t& at, bool follows_word) {
    const size_t start = at;
    const Character character = Decode(at);
    met_invalid_ |= character.role == Character::kUnknown;
    if (character.role != Character::kLetter) {
      if (!follows_word || character.role < Character::kMark) return false;
      if (character.role == Character::kJoiner && !WordGoesOn(at)) return false;
    }
    may_respell_ |= character.may_respell ||
                    (character.may_reorder && start == reorderable_end_);
    if (character.may_reorder) reorderable_end_ = at;
    return true;
  }

  // Whether a letter or a mark is next, after at most a few more joiners.
  bool WordGoesOn(size_t at) const {
    constexpr int kMostJoiners = 4;
    for (int i = 0; i < kMostJoiners && at < text_.size(); ++i) {
      const Character::Role role = Decode(at).role;
      if (role != Character::kJoiner) return role >= Character::kLetter;
    }
    return false;
  }

  std::string_view text_;
  // The bytes of the next block that end a character begun in this one.
  uint64_t decoded_carried_ = 0;
  uint64_t letters_carried_ = 0;
  size_t reorderable_end_ = 0;  // Of the last character that may_reorder.
  bool may_respell_ = false;
  bool met_invalid_ = false;
};

WordScan ScanWords(std::string_view text, uint32_t* edges) {
  Blocks blocks(text, ' ');
  WideLetters wide(text);
  uint32_t* out = edges;
  uint64_t in_word = 0;
  // The filler after the text ends its last word.
  for (size_t at = 0; at <= text.size(); at += kBlock) {
    if (out >= edges + kEnoughOffsets) {
      out -= in_word;
      return wide.Result(out - edges, out[-1]);
    }
    const uint8_t* block = blocks.At(at);
    uint64_t letters = BitsWhere(block, [](const uint8_t* p) HWY_ATTR {
      const auto lower = hn::Or(LoadBytes(p), Each(0x20));
      return hn::Lt(hn::Sub(lower, Each('a')), Each(26));
    });
    const uint64_t unusual = BitsWhere(block, [](const uint8_t* p) HWY_ATTR {
      return hn::TestBit(LoadBytes(p), Each(0x80));
    });
    if (unusual != 0)
      letters = wide.InBlock(block, at, letters, unusual, in_word);
    out = StoreDenseBits(letters ^ (letters << 1 | in_word), at, out);
    in_word = letters >> 63;
  }
  return wide.Result(out - edges, text.size());
}

}  // namespace millrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace millrace {

WordScan ScanWords(std::string_view text, uint32_t* edges) {
  // Offsets have 32 bits, so a huge text is taken up to a blank.
  constexpr size_t kLongest = size_t{1} << 31;
  if (text.size() > kLongest) {
    text = text.substr(0, kLongest);
    const size_t blank = text.find_last_of(" \n");
    if (blank != std::string_view::npos) text = text.substr(0, blank + 1);
  }
  return MR_BEST_FORM(ScanWords)(text, edges);
}

}  // namespace millrace
#endif
