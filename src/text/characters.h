// The part that each Unicode character plays in a word.

#ifndef MILLRACE_TEXT_CHARACTERS_H_
#define MILLRACE_TEXT_CHARACTERS_H_

#include <unicode/umachine.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

namespace millrace {

struct Character {
  enum Role : uint8_t {
    kUnknown,
    kOther,
    kLetter,
    kMark,    // It belongs to the word before it, if there is one.
    kJoiner,  // It is invisible, and belongs to a word that goes on after it.
  };

  Role role : 3;
  bool may_respell : 1;  // UsualSpelling may change a word that holds it.
  // Its combining class is not 0, so next to another such it may change places.
  bool may_reorder : 1;
};

Character LookUpCharacter(UChar32 c);

// The same, but remembered. `c` is a valid code point. Thread-safe.
inline Character CharacterOf(UChar32 c) {
  static std::array<std::atomic<Character>, 0x110000> known;
  Character character = known[c].load(std::memory_order_relaxed);
  if (character.role == Character::kUnknown) {
    known[c].store(character = LookUpCharacter(c), std::memory_order_relaxed);
  }
  return character;
}

// Sets `usual` to `word` in NFC, without the joiners that only guide layout,
// such as a soft hyphen. Returns false, leaving `usual` meaningless, if that is
// `word` as it is.
bool UsualSpelling(std::string_view word, std::string& usual);

// The length of the start of `text` that is valid UTF-8.
size_t ValidUtf8Size(std::string_view text);

}  // namespace millrace

#endif  // MILLRACE_TEXT_CHARACTERS_H_
