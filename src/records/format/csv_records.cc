#include "records/format/csv_records.h"

#include <string>
#include <vector>

#include "base/status.h"
#include "records/format/csv_cuts.h"
#include "records/format/format.h"
#include "records/format/table_layout.h"
#include "spdlog/fmt/fmt.h"
#include "text/csv_scan.h"

namespace millrace {
namespace {

class CsvRecords final : public RecordKind {
 public:
  CsvRecords(const InputFormat& format, const TableLayout& layout)
      : layout_(layout),
        dialect_(DialectOf(format, layout)),
        limit_(RecordLimit(format)),
        gives_views_(format.reader() != InputFormat::ROW_PLUGIN) {}

  absl::StatusOr<Cut> WholeRecords(const Text& text) override {
    const size_t size = ScanCsv(text.bytes, dialect_, text.is_last, index_);
    // A quote that opens near the limit is given as long again to close.
    if (text.bytes.size() - size > 2 * limit_ + 4)
      return TooLarge(text, size, limit_);
    views_.clear();
    if (gives_views_ || size > limit_) {
      for (size_t record = 0, start = 0; record < index_.records; ++record) {
        const size_t end = index_.EndOf(record);
        if (end - start > limit_) return TooLarge(text, start, limit_);
        if (gives_views_) views_.push_back({&text.bytes[start], end - start});
        start = AfterLineEnd(text.bytes, end);
      }
    }
    flaws_.clear();
    for (const CsvIndex::Odd& odd : index_.odd) {
      if (odd.is_unclosed)
        flaws_.push_back(
            {odd.record, UnclosedQuote(text.bytes.size() > limit_)});
    }
    return Cut{.bytes = size,
               .records = index_.records,
               .views = views_,
               .flaws = flaws_,
               .csv = &index_};
  }

  absl::StatusOr<std::vector<uint64_t>> FindCuts(
      const StoredFile& file, uint64_t step,
      Progress& progress) const override {
    return FindCsvCuts(file, dialect_, layout_.data_offset(), step, progress);
  }

  bool CanSeek() const override { return true; }
  bool CutsAreExact() const override { return true; }

 private:
  std::string UnclosedQuote(bool may_be_long) const {
    return fmt::format(
        "a field starts with a quote that is never closed{}; if quotes are "
        "plain text here, give --no-quotes",
        may_be_long ? fmt::format(" within {} bytes (see --max-record)", limit_)
                    : "");
  }

  const TableLayout& layout_;
  const CsvDialect dialect_;
  const uint64_t limit_;
  const bool gives_views_;
  CsvIndex index_;
  std::vector<MrBytes> views_;
  std::vector<Flaw> flaws_;
};

}  // namespace

std::unique_ptr<RecordKind> MakeCsvRecords(const InputFormat& format,
                                           const TableLayout& layout) {
  return std::make_unique<CsvRecords>(format, layout);
}

}  // namespace millrace
