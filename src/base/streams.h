// The four kinds of stream that join files, the user's code and the engine.
// Each call carries a batch, so nothing makes an indirect call per record.

#ifndef MILLRACE_BASE_STREAMS_H_
#define MILLRACE_BASE_STREAMS_H_

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "base/status.h"
#include "millrace/abi.h"

namespace millrace {

using Pair = MrPair;
using Groups = MrGroups;

inline std::string_view View(MrBytes bytes) { return {bytes.data, bytes.size}; }
inline MrBytes Bytes(std::string_view text) {
  return {text.data(), text.size()};
}
inline std::string_view KeyOf(const Pair& pair) {
  return {pair.key, pair.key_size};
}
inline bool IsNumber(const Pair& pair) { return pair.value_size == MR_NUMBER; }
inline bool AreAllNumbers(std::span<const Pair> pairs) {
  uint32_t common_bits = MR_NUMBER;
#pragma GCC unroll 8
  for (const Pair& pair : pairs) common_bits &= pair.value_size;
  return common_bits == MR_NUMBER;
}
// Requires !IsNumber(pair).
inline std::string_view ValueOf(const Pair& pair) {
  return {pair.value, pair.value_size};
}

// Copies short strings with no branch on their size, so both ends need
// MR_PADDING bytes of room. Returns the end of the copy.
inline char* CopyPadded(char* to, const char* from, size_t size) {
  constexpr size_t kShort = 32;
  if (size <= kShort) {
    std::memmove(to, from, kShort);
  } else {
    std::memcpy(to, from, size);
  }
  return to + size;
}

// A record that no program can be given, such as a row with too few fields.
struct Flaw {
  size_t record;  // In its chunk.
  std::string message;
};

struct CsvIndex;
class TableLayout;

// Whole records of one piece of a split, followed by MR_PADDING readable bytes.
struct Chunk : MrChunk {
  uint32_t piece = 0;  // Its index in the split.
  uint64_t piece_offset = 0;
  uint64_t piece_length = 0;
  uint64_t first_record = 0;  // How many records of the piece came before.
  uint64_t records = 0;
  std::span<const Flaw> flaws;  // In order.

  // With `record_views`, to tell a record's line: so many of the piece's lines
  // end before `counted_to`, which is at or before `text`.
  uint64_t lines_before = 0;
  const char* counted_to = nullptr;

  const TableLayout* layout = nullptr;  // Of a table.
  const CsvIndex* csv = nullptr;        // For a reader of rows.
  std::string_view header;              // For a command to get first.
};

class ChunkSource {
 public:
  virtual ~ChunkSource() = default;
  // Null at the end. The chunk is valid until the next call.
  virtual absl::StatusOr<const Chunk*> Next() = 0;
  // Says that Map threw on the last chunk. OK means carry on with Next.
  virtual absl::Status OnFault(absl::Status fault) { return fault; }
  // Says that a fault is that of this record of the last chunk.
  virtual void Blame(size_t /*record*/) {}
  // Says that no more of the last chunk's piece is needed.
  virtual void SkipPiece() {}
};

class PairSink {
 public:
  virtual ~PairSink() = default;
  // Any number of pairs, each key and value followed by MR_PADDING readable
  // bytes. The sink is done with them on return.
  virtual absl::Status Add(std::span<const Pair> pairs) = 0;
};

class GroupSource {
 public:
  virtual ~GroupSource() = default;
  // Empty at the end. The batch is padded as for PairSink, and valid until the
  // next call.
  virtual absl::StatusOr<Groups> Next() = 0;
};

class ByteSink {
 public:
  virtual ~ByteSink() = default;
  virtual absl::Status Write(std::string_view bytes) = 0;
  // Before the bytes, if they are rows.
  virtual void NameFirstColumn(std::string_view /*name*/) {}
};

// Keeps what is written to it.
struct TextSink : ByteSink {
  absl::Status Write(std::string_view bytes) override {
    text += bytes;
    return absl::OkStatus();
  }

  std::string text;
};

}  // namespace millrace

#endif  // MILLRACE_BASE_STREAMS_H_
