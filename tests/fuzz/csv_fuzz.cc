// The CSV scanner agrees with a plain reader on any bytes, however they arrive
// and on each instruction set; and a file is cut only where a record starts.

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <set>
#include <string>

#include "records/format/csv_cuts.h"
#include "records/format/line_ends.h"
#include "records/format/table_layout.h"
#include "support/csv_reference.h"
#include "text/vectors.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace millrace;  // NOLINT(google-build-using-namespace)
  if (size < 4) return 0;
  static const int kLevels = vector_level + 1;
  vector_level = data[0] % kLevels;
  const CsvDialect dialect = {",;\t"[data[0] / 4 % 3], data[0] < 240,
                              data[1] < 128 ? data[1] + 1U : 1U << 20};
  const std::string text = std::string(data + 4, data + size) + '\n';
  const std::vector<CsvRecord> records = ReadCsvSlowly(text, dialect);
  if (ReadCsvInSteps(text, dialect, 1 + 4 * data[2]) != records) std::abort();

  InputFormat format;
  format.set_records(InputFormat::CSV);
  format.set_reader(InputFormat::ROW_PLUGIN);
  if (const auto layout = FindLayout(format, "in", text, /*is_whole=*/true);
      layout.ok() && (*layout)->data_offset() > text.size()) {
    std::abort();
  }

  if (text.starts_with(kUtf8Mark)) return 0;
  File file(memfd_create("in", 0), "in");
  Piece piece;
  piece.mutable_stamp()->set_size(text.size());
  if (!file.Write(text).ok()) std::abort();
  Progress progress;
  std::set<uint64_t> starts;
  for (const CsvRecord& record : records) starts.insert(record.start);
  const uint64_t step = text.size() / 6 + 1 + data[3] % 16;
  const auto cuts = FindCsvCuts(StoredFile(std::move(file), piece), dialect, 0,
                                step, progress);
  for (const uint64_t cut : cuts.value()) {
    if (starts.erase(cut) == 0) std::abort();
  }
  return 0;
}
