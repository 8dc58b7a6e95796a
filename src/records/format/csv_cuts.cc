#include "records/format/csv_cuts.h"

#include <algorithm>
#include <optional>
#include <string>

#include "base/parallel.h"
#include "base/status.h"
#include "records/format/format.h"
#include "records/format/line_ends.h"

namespace millrace {
namespace {

// What can be told about a cut without knowing the one before it.
struct Probe {
  uint64_t line = 0;  // The first line's start from the wanted place on.
  std::optional<uint64_t> record;       // A record's start, from there on.
  uint64_t no_quote_from = UINT64_MAX;  // Up to `line`.
};

class CsvCutFinder {
 public:
  CsvCutFinder(const StoredFile& file, const CsvDialect& dialect, uint64_t step,
               Progress& progress)
      : file_(file),
        dialect_(dialect),
        step_(step),
        window_(std::min<uint64_t>(4 * step + 64, 64 << 10)),
        progress_(progress) {}

  absl::StatusOr<std::vector<uint64_t>> Find(uint64_t data_offset) {
    std::string mark(kUtf8Mark.size(), '\0');
    MR_ASSIGN_OR_RETURN(const std::string_view head, file_.Read(0, mark));
    uint64_t known = head == kUtf8Mark ? head.size() : 0;
    const uint64_t first = std::max(known + data_offset, step_);
    std::vector<Probe> probes(
        first < file_.size() ? (file_.size() - first - 1) / step_ + 1 : 0);
    MR_RETURN_IF_ERROR(ForEachAtOnce(probes.size(), [&](size_t i) {
      return Look(first + i * step_, probes[i]);
    }));

    std::vector<uint64_t> cuts = {0};
    for (const Probe& probe : probes) {
      if (probe.line <= known) continue;
      if (probe.record) {
        known = *probe.record;
      } else if (probe.no_quote_from <= known ||
                 (probe.no_quote_from < probe.line &&
                  probe.line - probe.no_quote_from > dialect_.longest_quote)) {
        known = probe.line;
      } else {
        MR_ASSIGN_OR_RETURN(known, ScanTo(known, probe.line));
      }
      if (known < file_.size()) cuts.push_back(known);
    }
    return cuts;
  }

 private:
  // The starts of all but the first record of `text`.
  std::vector<size_t> StartsIn(std::string_view text, CsvIndex& index) const {
    ScanCsv(text, dialect_, /*is_last=*/false, index);
    std::vector<size_t> starts(index.records);
    for (size_t i = 0; i < starts.size(); ++i)
      starts[i] = AfterLineEnd(text, index.EndOf(i));
    return starts;
  }

  // Leaves `probe` at line 0 if no line starts near `place`.
  absl::Status Look(uint64_t place, Probe& probe) const {
    std::string buffer(window_, '\0');
    MR_ASSIGN_OR_RETURN(std::string_view text, file_.Read(place - 1, buffer));
    MR_RETURN_IF_ERROR(progress_.Tick(text.size()));
    const size_t line_end = text.find_first_of("\r\n");
    if (line_end == std::string_view::npos || line_end + 1 == text.size())
      return absl::OkStatus();
    const size_t skipped = AfterLineEnd(text, line_end);
    probe.line = place - 1 + skipped;
    text.remove_prefix(skipped);

    // If a quote cannot be open here, the made-up one is unclosed, and so the
    // second reading has a record at the line too.
    constexpr std::string_view kOpenQuote = "\"\n";
    CsvIndex index;
    const std::vector<size_t> outside = StartsIn(text, index);
    for (size_t start : StartsIn(std::string(kOpenQuote).append(text), index)) {
      start -= kOpenQuote.size();
      if (start > 0 && !std::ranges::binary_search(outside, start)) continue;
      probe.record = probe.line + start;
      return absl::OkStatus();
    }

    const uint64_t reach =
        std::min(probe.line - place + step_, dialect_.longest_quote + 1);
    const uint64_t from = probe.line - std::min(probe.line, reach);
    buffer.resize(std::min<uint64_t>(reach, kReadBytes));
    for (uint64_t at = from; at < probe.line; at += buffer.size()) {
      MR_ASSIGN_OR_RETURN(text, file_.Read(at, buffer));
      MR_RETURN_IF_ERROR(progress_.Tick(text.size()));
      if (text.substr(0, probe.line - at).find('"') != std::string_view::npos)
        return absl::OkStatus();
    }
    probe.no_quote_from = from;
    return absl::OkStatus();
  }

  // Reads on from the record at `start`, to the first that starts from `goal`
  // on. Gives the file's size if there is none, or if a reader will fail before
  // it.
  absl::StatusOr<uint64_t> ScanTo(uint64_t start, uint64_t goal) const {
    std::string buffer(window_, '\0');
    CsvIndex index;
    for (;;) {
      MR_ASSIGN_OR_RETURN(const std::string_view text,
                          file_.Read(start, buffer));
      MR_RETURN_IF_ERROR(progress_.Tick(text.size()));
      const std::vector<size_t> starts = StartsIn(text, index);
      const auto found = std::ranges::lower_bound(starts, goal - start);
      if (found != starts.end()) return start + *found;
      if (!starts.empty()) {
        start += starts.back();
      } else if (text.size() < buffer.size() ||
                 text.size() > 2 * dialect_.longest_quote + 4) {
        return file_.size();
      } else {
        buffer.resize(buffer.size() + buffer.size() / 2);
      }
    }
  }

  const StoredFile& file_;
  const CsvDialect dialect_;
  const uint64_t step_;
  const size_t window_;
  Progress& progress_;
};

}  // namespace

absl::StatusOr<std::vector<uint64_t>> FindCsvCuts(const StoredFile& file,
                                                  const CsvDialect& dialect,
                                                  uint64_t data_offset,
                                                  uint64_t step,
                                                  Progress& progress) {
  return CsvCutFinder(file, dialect, step, progress).Find(data_offset);
}

}  // namespace millrace
