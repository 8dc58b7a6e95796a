// What the parsers of CSV and of JSON lines share.

#ifndef MILLRACE_RECORDS_ROWS_ROW_PARSER_H_
#define MILLRACE_RECORDS_ROWS_ROW_PARSER_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "base/streams.h"
#include "base/wanted_fields.h"
#include "proto/job.pb.h"

namespace millrace {

// Some neighbouring rows of a chunk.
class RowBatch {
 public:
  explicit RowBatch(size_t width, size_t most_rows = 256)
      : width_(width),
        most_rows_(most_rows),
        records_(most_rows),
        fields_(most_rows * width + 1) {}

  void Clear() {
    count_ = kept_ = 0;
    flaws_.clear();
    if (blocks_.size() > 1) blocks_.erase(blocks_.begin(), blocks_.end() - 1);
    used_ = 0;
  }

  bool IsFull() const {
    return count_ == most_rows_ || kept_ > most_rows_ * kKeptForEachRow;
  }

  // Returns its fields, to fill in.
  MrField* AddRow(std::string_view record) {
    records_[count_] = Bytes(record);
    return &fields_[width_ * count_++];
  }

  // Of the last row.
  void AddFlaw(std::string message) {
    flaws_.push_back({count_ - 1, std::move(message)});
  }

  // A padded copy, which lasts until Clear.
  MrField Keep(std::string_view text, uint32_t kind) {
    if (blocks_.empty() ||
        used_ + text.size() + MR_PADDING > blocks_.back().size()) {
      blocks_.emplace_back(std::max(kBlockBytes, text.size()) + MR_PADDING,
                           '\0');
      used_ = 0;
    }
    char* const copy = &blocks_.back()[used_];
    used_ += text.copy(copy, text.size());
    kept_ += text.size();
    return {copy, static_cast<uint32_t>(text.size()), kind};
  }

  std::span<const MrBytes> records() const { return {records_.data(), count_}; }
  const MrField* fields() const { return fields_.data(); }
  std::span<const Flaw> flaws() const { return flaws_; }

 private:
  static constexpr size_t kBlockBytes = 64 << 10;
  static constexpr size_t kKeptForEachRow = 256;

  const size_t width_;
  const size_t most_rows_;
  size_t count_ = 0;
  std::vector<MrBytes> records_;
  std::vector<MrField> fields_;
  std::vector<Flaw> flaws_;
  std::vector<std::string> blocks_;
  size_t used_ = 0;  // Of the last block.
  size_t kept_ = 0;
};

inline MrField FieldOf(std::string_view text, uint32_t kind) {
  return {text.data(), static_cast<uint32_t>(text.size()), kind};
}

// What is wanted of the rows of one input.
struct RowPlan {
  std::span<const WantedField> wanted;
  uint32_t input = 0;
  std::vector<std::string> columns;  // Of the whole input, if they are known.
  uint32_t row_format = MR_ROWS_CSV;
  bool checks_utf8 = true;
  // By index in `wanted`: whether any row has had that field.
  std::vector<uint8_t> seen;
};

inline constexpr char kNotUtf8[] =
    "the text is not UTF-8; name its encoding, as in --encoding windows-1252";

// Takes the chunks of one file after another.
class RowParser {
 public:
  virtual ~RowParser() = default;

  // Before the first chunk of each piece. `plan` outlives the piece.
  virtual absl::Status StartPiece(const Chunk& first, RowPlan& plan) = 0;
  virtual void StartChunk(const Chunk& chunk) = 0;
  // Adds the chunk's next rows, but no blank ones. Adds none at its end.
  virtual void Fill(RowBatch& batch) = 0;
};

}  // namespace millrace

#endif  // MILLRACE_RECORDS_ROWS_ROW_PARSER_H_
