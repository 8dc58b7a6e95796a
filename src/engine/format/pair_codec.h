// How pairs are laid out in memory and in scratch files:
//
//   pair    key size, value head, key, value body
//   list    (value head, value body) for each value; a value that repeats
//           follows a head that says how often
//
// A key size is one byte, or 255 and four more. A value head is a little-endian
// integer of 1 to 8 bytes: 3 bits of length, 2 of kind, and a size or a number.
// Both come first so that the next pair's address is known early.
//
// These functions read, and may overwrite, up to MR_PADDING bytes too far.

#ifndef MILLRACE_ENGINE_FORMAT_PAIR_CODEC_H_
#define MILLRACE_ENGINE_FORMAT_PAIR_CODEC_H_

#include <bit>
#include <cstdint>
#include <cstring>

#include "base/streams.h"
#include "base/unaligned.h"

namespace millrace {

static_assert(std::endian::native == std::endian::little);

// Within the engine, a pair may stand for several with the same key. Its value
// is then a list, and its value_size has this bit.
inline constexpr uint32_t kListBit = 0x80000000;

inline bool IsList(const Pair& pair) {
  return (pair.value_size >> 30) == (kListBit >> 30);
}

// The most bytes that encoding adds to a key and a value.
inline constexpr size_t kPairOverhead = 16;

inline size_t EncodedSizeBound(const Pair& pair) {
  return kPairOverhead + pair.key_size +
         (IsNumber(pair) ? 0 : pair.value_size & ~kListBit);
}

// The first 8 bytes of a key, padded with zeros, as a number in the same order.
inline uint64_t OrderedPrefix(const char* key, size_t size) {
  const uint64_t bytes = __builtin_bswap64(Load<uint64_t>(key));
  return size >= 8 ? bytes : bytes & ~(~uint64_t{0} >> (8 * size));
}

namespace pair_codec {

enum Kind : uint64_t { kBytes, kNumber, kList, kWideNumber };
inline constexpr uint8_t kLongKey = 255;
inline constexpr int kTagBits = 5;

inline char* PutHead(char* out, Kind kind, uint64_t amount) {
  const uint64_t head = amount << kTagBits | kind << 3;
  const uint64_t extra_bytes = (std::bit_width(head | 1) - 1) / 8;
  Store(out, head | extra_bytes);
  return out + 1 + extra_bytes;
}

struct Head {
  uint64_t kind;
  uint64_t amount;
  const char* end;
};

inline Head GetHead(const char* in) {
  const uint64_t word = Load<uint64_t>(in);
  const uint64_t extra_bytes = word & 7;
  return {word >> 3 & 3,
          (word & ~uint64_t{0} >> (56 - 8 * extra_bytes)) >> kTagBits,
          in + 1 + extra_bytes};
}

// Writes the value's head, then `between(out)`, then its body.
template <typename Between>
[[gnu::always_inline]] inline char* Encode(char* out, const Pair& pair,
                                           Between between) {
  if (!IsNumber(pair)) {
    const uint32_t size = pair.value_size & ~kListBit;
    out = between(PutHead(out, IsList(pair) ? kList : kBytes, size));
    return CopyPadded(out, pair.value, size);
  }
  const uint64_t zigzag = static_cast<uint64_t>(pair.number) << 1 ^
                          static_cast<uint64_t>(pair.number >> 63);
  if (zigzag >> (64 - kTagBits) == 0) [[likely]] {
    return between(PutHead(out, kNumber, zigzag));
  }
  out = between(PutHead(out, kWideNumber, 0));
  Store(out, pair.number);
  return out + sizeof(pair.number);
}

// Reads the head at `in`, whose body comes `gap` bytes after it ends.
inline const char* Decode(const char* in, size_t gap, Pair& pair,
                          const char*& head_end) {
  const auto [kind, amount, end] = GetHead(in);
  head_end = end;
  const char* body = head_end + gap;
  if (kind == kNumber) {
    pair.number = static_cast<int64_t>(amount >> 1 ^ (0 - (amount & 1)));
    pair.value_size = MR_NUMBER;
    return body;
  }
  if (kind == kWideNumber) [[unlikely]] {
    pair.number = Load<int64_t>(body);
    pair.value_size = MR_NUMBER;
    return body + sizeof(pair.number);
  }
  pair.value = body;
  pair.value_size = amount | (kind == kList ? kListBit : 0);
  return body + amount;
}

}  // namespace pair_codec

// Each returns the end of what it wrote or read.

[[gnu::always_inline]] inline char* EncodePair(char* out, const Pair& pair) {
  if (pair.key_size < pair_codec::kLongKey) [[likely]] {
    *out++ = static_cast<char>(pair.key_size);
  } else {
    *out++ = static_cast<char>(pair_codec::kLongKey);
    Store(out, pair.key_size);
    out += sizeof(pair.key_size);
  }
  return pair_codec::Encode(out, pair, [&](char* at) {
    return CopyPadded(at, pair.key, pair.key_size);
  });
}

inline const char* DecodePair(const char* in, Pair& pair) {
  uint32_t key_size = static_cast<uint8_t>(*in++);
  if (key_size == pair_codec::kLongKey) [[unlikely]] {
    key_size = Load<uint32_t>(in);
    in += sizeof(key_size);
  }
  pair.key_size = key_size;
  return pair_codec::Decode(in, key_size, pair, pair.key);
}

[[gnu::always_inline]] inline char* EncodeValue(char* out, const Pair& pair) {
  return pair_codec::Encode(out, pair, [](char* at) { return at; });
}

inline const char* DecodeValue(const char* in, Pair& pair) {
  const char* head_end = nullptr;
  return pair_codec::Decode(in, 0, pair, head_end);
}

// In a list, before a value that stands for `count` of it.
inline char* EncodeRepeats(char* out, uint64_t count) {
  return pair_codec::PutHead(out, pair_codec::kList, count);
}

// Sets `count` to how many times the value that follows stands.
inline const char* DecodeRepeats(const char* in, uint64_t& count) {
  const pair_codec::Head head = pair_codec::GetHead(in);
  count = head.kind == pair_codec::kList ? head.amount : 1;
  return head.kind == pair_codec::kList ? head.end : in;
}

}  // namespace millrace

#endif  // MILLRACE_ENGINE_FORMAT_PAIR_CODEC_H_
