#include "text/json_shapes.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cstring>

#include "text/vectors.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "text/json_shapes.cc"
#include "hwy/foreach_target.h"
// Must follow foreach_target.h.
#include "text/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace millrace::HWY_NAMESPACE {

// Bit i says whether `test` holds for byte i of the vector at `at`.
template <typename Test>
HWY_INLINE uint64_t BitsAt(const char* at, Test test) {
  uint64_t bits = 0;
  hn::StoreMaskBits(kBytes,
                    test(LoadBytes(reinterpret_cast<const uint8_t*>(at))),
                    reinterpret_cast<uint8_t*>(&bits));
  return bits;
}

// Both take a scalar's start, and return its end, or null if it is not valid.

HWY_INLINE const char* SkipString(const char* at, bool allows_escapes) {
  for (++at;;) {
    const uint64_t stops = BitsAt(at, [](auto bytes) HWY_ATTR {
      return hn::Or(hn::Or(hn::Eq(bytes, Each('"')), hn::Eq(bytes, Each('\\'))),
                    hn::Eq(hn::And(bytes, Each(0xE0)), Each(0)));
    });
    if (stops == 0) {
      at += hn::Lanes(kBytes);
      continue;
    }
    at += std::countr_zero(stops);
    if (*at == '"') return at + 1;
    if (*at != '\\' || !allows_escapes || (at[1] != '"' && !IsJsonEscape(at)))
      return nullptr;
    at += 2;
  }
}

HWY_INLINE const char* SkipWord(const char* start) {
  // Most are digits, perhaps with a point.
  uint64_t others = BitsAt(start, [](auto bytes) HWY_ATTR {
    const auto value = hn::Sub(bytes, Each('0'));
    return hn::Not(hn::Eq(hn::Min(value, Each(9)), value));
  });
  const int whole = others == 0 ? 0 : std::countr_zero(others);
  int size = whole;
  const auto later_others = others & (others - 1);
  if (start[whole] == '.' && later_others != 0)
    size = std::countr_zero(later_others);
  if ((start[size] == ',' || start[size] == '}') && whole > 0 &&
      size != whole + 1 && (*start != '0' || whole == 1)) {
    return start + size;
  }
  const char* end = start;
  while (*end > ' ' && *end != ',' && *end != '}' && *end != ']') ++end;
  return IsJsonWord({start, end}) ? end : nullptr;
}

// Returns the end of `tagged`, or null.
JsonShapes::Scalar* MatchShape(const JsonShapes::Node* nodes,
                               std::string_view line,
                               JsonShapes::Scalar* tagged) {
  const char* at = line.data();
  for (uint32_t next = nodes[0].child; next != 0;) {
    const JsonShapes::Node& node = nodes[next];
    uint64_t start[2];
    std::memcpy(start, at, sizeof start);
    const size_t size = node.glue.size();
    const size_t left = line.data() + line.size() - at;
    next = node.sibling;
    if ((((start[0] ^ node.start[0]) & node.start_mask[0]) |
         ((start[1] ^ node.start[1]) & node.start_mask[1])) != 0 ||
        size > left ||
        (size > sizeof start && std::memcmp(at, node.glue.data(), size) != 0)) {
      continue;
    }
    if (node.child == 0) {
      if (size == left) return tagged;
      continue;
    }
    const char* const value = at + size;
    const char* const end =
        *value == '"' ? SkipString(value, node.tag == JsonShapes::kNoTag)
                      : SkipWord(value);
    if (end == nullptr) continue;  // The glue may be the start of a sibling's.
    if (node.tag != JsonShapes::kNoTag) *tagged++ = {{value, end}, node.tag};
    at = end;
    next = node.child;
  }
  return nullptr;
}

}  // namespace millrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace millrace {

bool IsJsonWord(std::string_view token) {
  const char* at = token.data();
  const auto digits = [&] {
    const char* const start = at;
    while (static_cast<unsigned char>(*at - '0') < 10) ++at;
    return at > start;
  };
  at += *at == '-' ? 1 : 0;
  if (*at == '0') {
    ++at;
  } else if (!digits()) {
    return token == "null" || token == "true" || token == "false" ||
           token == "NaN" || token == "Infinity" || token == "-Infinity";
  }
  if (*at == '.' && (++at, !digits())) return false;
  if ((*at | 0x20) == 'e') {
    at += at[1] == '+' || at[1] == '-' ? 2 : 1;
    if (!digits()) return false;
  }
  return at == token.end();
}

bool IsJsonEscape(const char* escape) {
  if (escape[1] == 'u')
    return std::all_of(escape + 2, escape + 6,
                       [](unsigned char c) { return std::isxdigit(c); });
  return std::ranges::count(std::string_view("\"\\/bfnrt"), escape[1]) > 0;
}

void JsonShapes::Learn(std::string_view line, std::span<const Scalar> scalars) {
  if (!HasRoom() || line.size() + scalars.size() * sizeof(Node) > kMostBytes) {
    bytes_ +=
        sizeof(Node);  // So that the caller gives up on such lines in time.
    return;
  }
  tagged_.resize(std::max(tagged_.size(), scalars.size() + 1));
  uint32_t parent = 0;
  const char* at = line.data();
  for (size_t i = 0; i <= scalars.size(); ++i) {
    const bool is_last = i == scalars.size();
    const std::string_view glue(
        at, is_last ? line.end() : scalars[i].spelling.data());
    uint32_t found = nodes_[parent].child;
    uint32_t last = 0;
    int siblings = 0;
    for (; found != 0 && nodes_[found].glue != glue; ++siblings)
      found = nodes_[last = found].sibling;
    if (found == 0) {
      bytes_ += sizeof(Node) + glue.size();
      if (siblings == kMostSiblings) return;
      found = nodes_.size();
      (last != 0 ? nodes_[last].sibling : nodes_[parent].child) = found;
      Node& node = nodes_.emplace_back(Node{
          .glue = std::string(glue), .tag = is_last ? kNoTag : scalars[i].tag});
      std::memset(
          node.start_mask, 0xFF,
          glue.copy(reinterpret_cast<char*>(node.start), sizeof node.start));
    }
    parent = found;
    if (!is_last) at = scalars[i].spelling.end();
  }
}

std::optional<std::span<const JsonShapes::Scalar>> JsonShapes::Match(
    std::string_view line) {
  Scalar* const start = tagged_.data();
  const Scalar* const end =
      MR_BEST_FORM(MatchShape)(nodes_.data(), line, start);
  if (end == nullptr) return std::nullopt;
  return std::span<const Scalar>(start, end);
}

}  // namespace millrace
#endif
