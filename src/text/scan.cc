#include "text/scan.h"

#include "text/vectors.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "text/scan.cc"
#include "hwy/foreach_target.h"
// Must follow foreach_target.h.
#include "text/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace millrace::HWY_NAMESPACE {

size_t ScanBytes(std::string_view text, char a, char b, uint32_t* offsets,
                 size_t* used) {
  text = text.substr(0, size_t{1} << 31);  // Offsets have 32 bits.
  char filler = 0;
  while (filler == a || filler == b) ++filler;
  Blocks blocks(text, filler);
  uint32_t* out = offsets;
  size_t at = 0;
  for (; at < text.size() && out < offsets + kEnoughOffsets; at += kBlock) {
    const uint64_t hits =
        BitsWhere(blocks.At(at), [&](const uint8_t* p) HWY_ATTR {
          const auto bytes = LoadBytes(p);
          return hn::Or(hn::Eq(bytes, Each(a)), hn::Eq(bytes, Each(b)));
        });
    out = StoreSparseBits(hits, at, out);
  }
  *used = std::min(at, text.size());
  return out - offsets;
}

LineCensus CountLines(std::string_view text) {
  // Each lane counts its own newlines, and is emptied before it can overflow.
  constexpr size_t kBlocksInARound = 255 / (kBlock / hn::MaxLanes(kBytes));
  Blocks blocks(text, 0);
  size_t newlines = 0;
  auto returns = hn::FirstN(kBytes, 0);
  auto highest = Each(0);
  for (size_t at = 0; at < text.size();) {
    const size_t end = std::min(text.size(), at + kBlocksInARound * kBlock);
    auto counts = Each(0);
    for (; at < end; at += kBlock) {
      const uint8_t* block = blocks.At(at);
      for (size_t i = 0; i < kBlock; i += hn::Lanes(kBytes)) {
        const auto bytes = LoadBytes(block + i);
        counts =
            hn::Sub(counts, hn::VecFromMask(kBytes, hn::Eq(bytes, Each('\n'))));
        returns = hn::Or(returns, hn::Eq(bytes, Each('\r')));
        highest = hn::Max(highest, bytes);
      }
    }
    uint8_t lanes[kBlock] = {};
    hn::StoreU(counts, kBytes, lanes);
    for (const uint8_t count : lanes) newlines += count;
  }
  return {newlines, !hn::AllFalse(kBytes, returns),
          !hn::AllTrue(kBytes, hn::Lt(highest, Each(0xEF)))};
}

size_t FindText(std::string_view text, std::string_view needle) {
  if (needle.empty()) return 0;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  const size_t middle = needle.size() / 2;
  const size_t last = needle.size() - 1;
  size_t at = 0;
  for (; at + last + kBlock <= text.size(); at += kBlock) {
    uint64_t candidates = BitsWhere(bytes + at, [&](const uint8_t* p) HWY_ATTR {
      return hn::And(hn::And(hn::Eq(LoadBytes(p), Each(needle[0])),
                             hn::Eq(LoadBytes(p + last), Each(needle[last]))),
                     hn::Eq(LoadBytes(p + middle), Each(needle[middle])));
    });
    for (; candidates != 0; candidates &= candidates - 1) {
      const size_t start = at + hwy::Num0BitsBelowLS1Bit_Nonzero64(candidates);
      if (text.substr(start, needle.size()) == needle) return start;
    }
  }
  return std::min(text.find(needle, at), text.size());
}

}  // namespace millrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace millrace {

size_t ScanBytes(std::string_view text, char a, char b, uint32_t* offsets,
                 size_t* used) {
  return MR_BEST_FORM(ScanBytes)(text, a, b, offsets, used);
}

LineCensus CountLines(std::string_view text) {
  return MR_BEST_FORM(CountLines)(text);
}

size_t FindText(std::string_view text, std::string_view needle) {
  return MR_BEST_FORM(FindText)(text, needle);
}

}  // namespace millrace
#endif
