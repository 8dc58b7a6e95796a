#include "records/listing/splits.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "records/codec/packing.h"
#include "records/format/format.h"
#include "records/format/record_kind.h"
#include "records/format/split_reader.h"
#include "text/file_names.h"

namespace millrace {
namespace {

constexpr uint64_t kLargestSplit = 128 << 20;
constexpr uint64_t kSmallestSplit = 1 << 20;
// A function may take seconds for each line, as when it calls a model.
constexpr uint64_t kSmallestPythonSplit = 4 << 10;
// Opening a file takes about as long as mapping this many bytes.
constexpr uint64_t kCostOfFile = 4096;
constexpr size_t kLargestMessage = 2'000'000;
constexpr uint64_t kMostSplits = 1'000'000;
// So many files make at least as many splits.
constexpr size_t kSeparateFiles = 8;
constexpr size_t kSeparateWholeFiles = 64;

uint64_t DivideUp(uint64_t a, uint64_t b) {
  return a / b + (a % b > 0 ? 1 : 0);
}

uint64_t CostOf(const Piece& piece) {
  return EstimateRecordBytes(piece) + kCostOfFile;
}

// A size up to `most` that cuts `total` into a multiple of four equal parts, so
// that a few workers finish together.
uint64_t EvenSize(uint64_t total, uint64_t most) {
  return DivideUp(total, 4 * std::max<uint64_t>(DivideUp(total, 4 * most), 1));
}

absl::StatusOr<std::vector<uint64_t>> FindCuts(Piece& file,
                                               const InputFormat& format,
                                               uint64_t count,
                                               Progress& progress) {
  MR_ASSIGN_OR_RETURN(StoredFile stored, InputFinder("").Open(file));
  MR_ASSIGN_OR_RETURN(const bool can_cut, CanCut(stored, format));
  if (!can_cut) return std::vector<uint64_t>{0};
  if (count > kMostSplits) {
    return BadInput(file.name(),
                    "it makes over a million tasks; raise --split-size");
  }
  if (IsTable(format)) {
    MR_ASSIGN_OR_RETURN(*file.mutable_layout(), ReadLayout(stored, format));
  }
  stored.LimitTo(file.length());
  return RecordKind::Of(format, file.has_layout() ? &file.layout() : nullptr)
      ->FindCuts(stored, DivideUp(file.length(), count), progress);
}

// Whether a command might take the first line of any piece for a header.
bool MayHaveHeader(const Piece& file, const Traits& traits,
                   const InputFormat& format) {
  return traits.whole_tables() && format.header() == InputFormat::UNSAID &&
         (IsTable(format) || (LinesPerRecord(format) > 0 &&
                              (file.is_table() || IsTableName(file.name()))));
}

// Cuts each file into even pieces of at most `size`, with `slack` bytes more
// among them.
absl::StatusOr<std::vector<Piece>> CutLargeFiles(std::vector<Piece> files,
                                                 const Traits& traits,
                                                 const InputFormat& format,
                                                 uint64_t size, uint64_t slack,
                                                 const CutFinder& find_cuts) {
  const auto stays_whole = [&](const Piece& file) {
    return file.length() <= size + slack || MayHaveHeader(file, traits, format);
  };
  if (std::ranges::all_of(files, stays_whole)) return files;
  std::vector<Piece> pieces;
  for (Piece& file : files) {
    if (stays_whole(file)) {
      pieces.push_back(std::move(file));
      continue;
    }
    MR_ASSIGN_OR_RETURN(std::vector<uint64_t> edges,
                        find_cuts(file, DivideUp(file.length() - slack, size)));
    edges.push_back(file.length());
    for (size_t i = 0; i + 1 < edges.size(); ++i) {
      Piece& piece = pieces.emplace_back(file);
      piece.set_offset(edges[i]);
      piece.set_length(edges[i + 1] - edges[i]);
    }
  }
  return pieces;
}

// For a table that is worth cutting, and would be if the job knew of its
// header.
void HintAtWholeTable(const std::vector<Split>& splits, const Traits& traits,
                      const InputFormat& format, uint64_t split_bytes,
                      uint32_t wanted_splits) {
  constexpr uint64_t kWorthAHint = 4 << 20;
  const uint64_t large = split_bytes > 0                 ? split_bytes
                         : splits.size() < wanted_splits ? kWorthAHint
                                                         : 2 * kLargestSplit;
  for (const Split& split : splits) {
    for (const Piece& file : split.pieces()) {
      if (file.length() <= large || !MayHaveHeader(file, traits, format) ||
          CodecOf(file.name()) != CODEC_NONE)
        continue;
      return LogWarning(
          fmt::format("{} may have a header, so one mapper reads all of it; "
                      "give --header or "
                      "--no-header to share it out",
                      file.name()));
    }
  }
}

// Fills splits up to about `target`, but makes `fewest` if there are as many
// pieces.
std::vector<Split> Pack(std::vector<Piece> pieces, uint64_t target,
                        size_t fewest) {
  std::vector<Split> splits(1);
  uint64_t cost = 0;
  size_t message_bytes = 0;
  size_t pieces_left = pieces.size();
  for (Piece& piece : pieces) {
    const uint64_t piece_cost = CostOf(piece);
    if (cost > 0 && (cost + piece_cost / 2 > target || piece.offset() > 0 ||
                     message_bytes > kLargestMessage ||
                     splits.size() + pieces_left <= fewest)) {
      splits.emplace_back();
      cost = message_bytes = 0;
    }
    cost += piece_cost;
    message_bytes += piece.ByteSizeLong();
    --pieces_left;
    *splits.back().add_pieces() = std::move(piece);
  }
  return splits;
}

}  // namespace

absl::StatusOr<std::vector<Split>> PlanSplits(
    Listing listing, const Traits& traits, const InputFormat& format,
    uint64_t split_bytes, uint32_t wanted_splits, Progress* progress) {
  if (traits.inputs() != 0 && traits.inputs() != listing.inputs) {
    return absl::InvalidArgumentError(
        fmt::format("this plugin takes exactly {} inputs, not {}",
                    traits.inputs(), listing.inputs));
  }
  if (traits.inputs() == 0) {
    std::erase_if(listing.files,
                  [](const Piece& file) { return file.repeat(); });
  }
  Progress unwatched;
  MR_ASSIGN_OR_RETURN(
      std::vector<Split> splits,
      CutAndPack(std::move(listing.files), traits, format, split_bytes,
                 wanted_splits, [&](Piece& file, uint64_t count) {
                   return FindCuts(file, format, count,
                                   progress != nullptr ? *progress : unwatched);
                 }));
  HintAtWholeTable(splits, traits, format, split_bytes, wanted_splits);
  return splits;
}

absl::StatusOr<bool> KeepFirstBytes(uint64_t bytes, const InputFormat& format,
                                    std::vector<Piece>& files) {
  size_t count = 0;
  for (uint64_t cost = 0; count < files.size() && cost < bytes; ++count)
    cost += CostOf(files[count]);
  const bool drops_files = count < files.size();
  files.resize(count);
  if (files.empty() || files.back().length() <= 2 * bytes) return drops_files;

  Piece start = files.back();
  start.set_length(2 * bytes);
  Progress unwatched;
  MR_ASSIGN_OR_RETURN(const std::vector<uint64_t> cuts,
                      FindCuts(start, format, 2, unwatched));
  if (cuts.size() < 2) return drops_files;
  start.set_length(cuts[1]);
  files.back() = std::move(start);
  return true;
}

absl::StatusOr<std::vector<Split>> CutAndPack(
    std::vector<Piece> files, const Traits& traits, const InputFormat& format,
    uint64_t split_bytes, uint32_t wanted_splits, const CutFinder& find_cuts) {
  const std::unique_ptr<RecordKind> kind = RecordKind::Of(format);
  uint64_t total = 0;
  for (const Piece& file : files) {
    if (CodecOf(file.name()) == CODEC_NONE) {
      MR_RETURN_IF_ERROR(kind->CheckSize(file.name(), file.length()));
    }
    total += CostOf(file);
  }
  const uint64_t share = DivideUp(total, std::max(wanted_splits, 1U));
  const uint64_t smallest =
      traits.maps_whole_chunks() ? kSmallestPythonSplit : kSmallestSplit;
  const uint64_t target = split_bytes > 0
                              ? split_bytes
                              : std::clamp(share, smallest, kLargestSplit);
  // A file that is a little over the size that we picked stays whole.
  const uint64_t slack = split_bytes > 0 ? 0 : target / 4;
  MR_ASSIGN_OR_RETURN(std::vector<Piece> pieces,
                      CutLargeFiles(std::move(files), traits, format, target,
                                    slack, find_cuts));
  // Many files of a large input are packed as usual, so that keys repeat in
  // each.
  const bool keep_apart =
      traits.whole_file() &&
      (pieces.size() <= kSeparateWholeFiles || total <= kLargestSplit);
  const size_t fewest = keep_apart ? kSeparateWholeFiles : kSeparateFiles;
  const uint64_t packed_size =
      split_bytes > 0 ? split_bytes : EvenSize(total, target + slack);
  return Pack(std::move(pieces), std::min(packed_size, DivideUp(total, fewest)),
              fewest);
}

}  // namespace millrace
