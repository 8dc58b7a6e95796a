// Text as blocks of 64 bytes with one bit per byte. Highway compiles this once
// for each instruction set, hence the unusual guard.

#if defined(MILLRACE_TEXT_BLOCKS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef MILLRACE_TEXT_BLOCKS_INL_H_
#undef MILLRACE_TEXT_BLOCKS_INL_H_
#else
#define MILLRACE_TEXT_BLOCKS_INL_H_
#endif

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "hwy/highway.h"
#include "millrace/abi.h"

HWY_BEFORE_NAMESPACE();
namespace millrace::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr size_t kBlock = 64;
// A scan stops here, because one more block may overwrite 64 offsets.
inline constexpr size_t kEnoughOffsets = MR_SCAN_CAPACITY - 2 * kBlock;
inline constexpr hn::CappedTag<uint8_t, kBlock> kBytes;

// Sets bit i if `test` holds for the byte at `block + i`. `test` takes the
// address of one vector of bytes and returns a mask.
template <typename Test>
HWY_INLINE uint64_t BitsWhere(const uint8_t* block, Test test) {
  uint64_t bits = 0;
  for (size_t i = 0; i < kBlock; i += hn::Lanes(kBytes)) {
    uint64_t part = 0;
    hn::StoreMaskBits(kBytes, test(block + i),
                      reinterpret_cast<uint8_t*>(&part));
    bits |= part << i;
  }
  return bits;
}

HWY_INLINE auto LoadBytes(const uint8_t* at) { return hn::LoadU(kBytes, at); }
HWY_INLINE auto Each(uint8_t byte) { return hn::Set(kBytes, byte); }

// Serves the blocks of a text. One byte after each block is readable too, and
// what lies past the text's end reads as `filler`.
class Blocks {
 public:
  Blocks(std::string_view text, uint8_t filler)
      : text_(text), filler_(filler) {}

  HWY_INLINE const uint8_t* At(size_t offset) {
    if (HWY_LIKELY(offset + kBlock < text_.size())) {
      return reinterpret_cast<const uint8_t*>(text_.data()) + offset;
    }
    std::memset(last_, filler_, sizeof(last_));
    std::copy(text_.begin() + offset, text_.end(), last_);
    return last_;
  }

 private:
  std::string_view text_;
  uint8_t filler_;
  uint8_t last_[kBlock + 1];
};

// For each byte, the positions of its set bits.
inline constexpr auto kSetBits = [] {
  std::array<std::array<uint8_t, 8>, 256> positions = {};
  for (size_t byte = 0; byte < positions.size(); ++byte) {
    for (uint8_t bit = 0, count = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) positions[byte][count++] = bit;
    }
  }
  return positions;
}();

// Both store `base` plus the position of each set bit, and return the new end.
// They write a fixed amount, whatever the count, so as not to branch on it.
HWY_INLINE uint32_t* StoreDenseBits(uint64_t bits, uint32_t base,
                                    uint32_t* out) {
  const hn::CappedTag<uint32_t, HWY_TARGET == HWY_AVX3 ? 16 : 8> tag;
  const size_t lanes = hn::Lanes(tag);
#pragma GCC unroll 8
  for (size_t i = 0; i < kBlock; i += lanes) {
    const uint64_t part = (bits >> i) & ((uint64_t{1} << lanes) - 1);
#if HWY_TARGET == HWY_AVX3
    const auto positions = hn::CompressBits(
        hn::Iota(tag, 0), reinterpret_cast<const uint8_t*>(&part));
#else
    // Without the instruction, CompressBits copies a table of 1K in each call.
    const auto positions = hn::PromoteTo(
        tag,
        hn::LoadU(hn::Rebind<uint8_t, decltype(tag)>(), kSetBits[part].data()));
#endif
    hn::StoreU(hn::Add(positions, hn::Add(hn::Set(tag, base), hn::Set(tag, i))),
               tag, out);
    out += hwy::PopCount(part);
  }
  return out;
}

HWY_INLINE uint32_t* StoreSparseBits(uint64_t bits, uint32_t base,
                                     uint32_t* out) {
  constexpr size_t kFew = 6;
  const size_t count = hwy::PopCount(bits);
  if (count > kFew) return StoreDenseBits(bits, base, out);
#pragma GCC unroll 6
  for (size_t i = 0; i < kFew; ++i, bits &= bits - 1) {
    out[i] = base + hwy::Num0BitsBelowLS1Bit_Nonzero64(bits | 1ULL << 63);
  }
  return out + count;
}

}  // namespace millrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
