// Where records end. This is the one place that decides it, with a class for
// each kind that --records names.

#ifndef MILLRACE_RECORDS_FORMAT_RECORD_KIND_H_
#define MILLRACE_RECORDS_FORMAT_RECORD_KIND_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/progress.h"
#include "base/streams.h"
#include "proto/job.pb.h"
#include "store/stored_file.h"

namespace millrace {

class RecordKind {
 public:
  // Bytes that start with a record.
  struct Text {
    std::string_view bytes;
    std::string_view file;
    uint64_t offset = 0;
    bool is_last = false;  // Nothing follows. Lines then end in a newline.
    uint64_t least_to_follow = 0;
  };

  // The first `bytes` of a Text, which hold `records`. They may hold none.
  struct Cut {
    size_t bytes = 0;
    uint64_t records = 0;
    bool has_carriage_return = false;
    bool may_have_mark = false;
    // As in a Chunk, and valid until the next cut.
    std::span<MrBytes> views;
    std::span<const Flaw> flaws;
    const CsvIndex* csv = nullptr;
  };

  // The arguments must outlive the result. A table needs its `layout` to be
  // cut.
  static std::unique_ptr<RecordKind> Of(const InputFormat& format,
                                        const TableLayout* layout = nullptr);
  virtual ~RecordKind() = default;

  // All the whole records. Refuses one that is too large or cut short.
  virtual absl::StatusOr<Cut> WholeRecords(const Text& text) = 0;
  // The size of the first record, with its line end, or else of `text`. Only
  // for the kinds that give no views.
  virtual size_t FirstSize(std::string_view text) const { return text.size(); }

  // Refuses what WholeRecords would, where the size of a plain file tells.
  virtual absl::Status CheckSize(std::string_view /*file*/,
                                 uint64_t /*size*/) const {
    return absl::OkStatus();
  }
  // Where to cut `file` into pieces of about `step` bytes, from 0. It may read
  // all of the file.
  virtual absl::StatusOr<std::vector<uint64_t>> FindCuts(
      const StoredFile& file, uint64_t step, Progress& progress) const = 0;
  // The first record's start from `offset` on, where that is one of FindCuts
  // or, if CanSeek, any offset. It looks no further than `give_up`, which it
  // then returns.
  absl::StatusOr<uint64_t> Align(const StoredFile& file, uint64_t offset,
                                 uint64_t give_up) const;
  virtual bool CanSeek() const = 0;

  // Whether records start right at FindCuts. Align then only guesses, which
  // will do for a sample.
  virtual bool CutsAreExact() const { return false; }

  // Such as "logs/a.txt:1207". `lines_before` counts those before the piece.
  // For a kind that gives views, `ordinal` is that of the record's first line.
  virtual std::string Describe(
      const Piece& piece, uint64_t ordinal,
      const std::function<absl::StatusOr<uint64_t>()>& lines_before) const;

 protected:
  static std::vector<uint64_t> Every(uint64_t step, uint64_t size);
  static absl::Status TooLarge(std::string_view file, std::string_view record,
                               uint64_t limit);
  // For the record that starts `at` bytes into `text`.
  static absl::Status TooLarge(const Text& text, size_t at, uint64_t limit);

  // Align, for an `offset` above 0 and below `give_up`. This one finds a line.
  virtual absl::StatusOr<uint64_t> NextStart(const StoredFile& file,
                                             uint64_t offset,
                                             uint64_t give_up) const;
};

}  // namespace millrace

#endif  // MILLRACE_RECORDS_FORMAT_RECORD_KIND_H_
