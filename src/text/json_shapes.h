// Remembers what the JSON lines seen so far look like, apart from their values.
//
// A line is scalars (strings, numbers and words) with glue between them, such
// as
// `,"geo":{"city":`. Logs repeat a few such shapes. A line that has the glue of
// one that a parser has accepted, with valid scalars, is valid too, and has
// each of them at the same path. Seeing that is several times as fast as
// parsing it.

#ifndef MILLRACE_TEXT_JSON_SHAPES_H_
#define MILLRACE_TEXT_JSON_SHAPES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

// For a value that is no string, object or array. Python also writes NaN and
// Infinity, and DuckDB reads them. One more byte must be readable.
bool IsJsonWord(std::string_view token);

// For the backslash at `escape`, with MR_PADDING bytes after it.
bool IsJsonEscape(const char* escape);

class JsonShapes {
 public:
  static constexpr uint32_t kNoTag = UINT32_MAX;

  struct Scalar {
    std::string_view spelling;
    uint32_t tag = kNoTag;  // The caller's name for its place.
  };

  // A shape is a path through a tree of these, from the root's children on.
  struct Node {
    uint64_t start[2] = {};  // Of the glue, and which bits of that count.
    uint64_t start_mask[2] = {};
    std::string glue;
    uint32_t tag = kNoTag;  // Of the scalar after it.
    uint32_t child = 0;     // 0 if the glue ends the line.
    uint32_t sibling = 0;
  };

  // `line` is valid, and `scalars` are all of its own, in order. It is
  // forgotten if there is no room.
  void Learn(std::string_view line, std::span<const Scalar> scalars);

  // Whether a line is worth the caller's listing its scalars.
  bool HasRoom() const { return bytes_ < kMostBytes; }

  // If `line` has a known shape, gives its tagged scalars, which last until the
  // next call. Empty if not, or if one of those holds an escape. It must be
  // UTF-8, and have a line end and MR_PADDING bytes after it.
  std::optional<std::span<const Scalar>> Match(std::string_view line);

 private:
  static constexpr size_t kMostBytes = 256 << 10;
  static constexpr int kMostSiblings = 8;

  std::vector<Node> nodes_ = std::vector<Node>(1);
  size_t bytes_ = 0;
  std::vector<Scalar> tagged_;
};

}  // namespace millrace

#endif  // MILLRACE_TEXT_JSON_SHAPES_H_
