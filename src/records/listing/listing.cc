#include "records/listing/listing.h"

#include <fmt/core.h>

#include <cstdio>
#include <filesystem>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "base/file.h"
#include "base/log.h"
#include "records/codec/packing.h"
#include "records/format/format.h"
#include "records/format/split_reader.h"
#include "store/folders.h"
#include "store/named_input.h"
#include "store/places.h"
#include "store/stored_file.h"
#include "store/walk.h"
#include "text/file_names.h"

namespace millrace {
namespace {

class Lister {
 public:
  Lister(const InputList& list, const std::string& spool_dir)
      : own_{RealPath(list.output_dir), RealPath(list.report)},
        filter_(list.filter),
        spool_dir_(spool_dir) {}

  absl::Status Add(const std::string& name) {
    MR_ASSIGN_OR_RETURN(NamedInput input, LookUpInput(name));
    if (input.is_folder) return AddFolder(name);
    if (!input.file) return AddStream(name);
    const std::filesystem::path path = RealPath(name);
    // As from the shell's out/mr-out-*.
    if (const std::string folder = path.parent_path();
        IsOutputName(path.filename().native()) && folder != own_.output_dir) {
      MR_RETURN_IF_ERROR(CheckNoJobIsAtWork(folder));
    }
    return AddFile(*std::move(input.file));
  }

  absl::Status AddNamesIn(const std::string& list_file) {
    MR_ASSIGN_OR_RETURN(const File file, OpenStream(list_file));
    const InputFormat lines;
    const auto reader = ReadStream(lines, file);
    for (;;) {
      MR_ASSIGN_OR_RETURN(const Chunk* chunk, reader->Next());
      if (chunk == nullptr) return absl::OkStatus();
      const absl::string_view text(chunk->text.data, chunk->text.size);
      if (View(chunk->text).find('\0') != std::string_view::npos) {
        return BadInput(list_file, "expected one name a line, but found a NUL");
      }
      for (const auto name : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
        MR_RETURN_IF_ERROR(WithContext(Add(std::string(name)), list_file));
      }
    }
  }

  void EndInput() { ++listing_.inputs; }

  Listing Finish() && { return std::move(listing_); }

 private:
  absl::Status AddFile(FoundFile file) {
    const auto [last_input, is_new] =
        last_input_of_.try_emplace(file.id, listing_.inputs);
    if (!is_new && last_input->second == listing_.inputs) {
      return absl::OkStatus();
    }
    last_input->second = listing_.inputs;

    MR_RETURN_IF_ERROR(CheckReadable(file));
    if (file.size == 0 && CodecOf(file.path) != CODEC_NONE) {
      LogWarning(fmt::format(
          "{} has no bytes at all, so whatever was to write it may have failed",
          file.path));
    }
    AddPiece(std::move(file.path), file.size, file.modified_ns)
        .set_repeat(!is_new);
    return absl::OkStatus();
  }

  absl::Status AddFolder(const std::string& name) {
    MR_ASSIGN_OR_RETURN(Walk walk, WalkFolder(name, own_, filter_));
    std::vector<FoundFile>& files = walk.files;
    listing_.hidden += walk.hidden;
    listing_.walks_output_dir |= walk.has_output_dir;
    if (files.empty()) LogWarning(fmt::format("{} has no input files", name));
    if (listing_.files.empty()) {
      listing_.files.reserve(files.size());
      last_input_of_.reserve(files.size());
    }
    for (FoundFile& file : files) MR_RETURN_IF_ERROR(AddFile(std::move(file)));
    return absl::OkStatus();
  }

  absl::Status AddStream(const std::string& name) {
    MR_ASSIGN_OR_RETURN(const File stream, OpenStream(name));
    MR_ASSIGN_OR_RETURN(Piece spooled, Spool(stream, spool_dir_));
    Piece& piece = listing_.files.emplace_back(std::move(spooled));
    piece.set_input(listing_.inputs);
    piece.set_is_table(
        IsTableName(RealPath(fmt::format("/proc/self/fd/{}", stream.fd()))));
    return absl::OkStatus();
  }

  Piece& AddPiece(std::string name, uint64_t size, int64_t modified_ns) {
    Piece& piece = listing_.files.emplace_back();
    piece.set_name(std::move(name));
    piece.set_length(size);
    piece.mutable_stamp()->set_size(size);
    piece.mutable_stamp()->set_modified_ns(modified_ns);
    piece.set_input(listing_.inputs);
    return piece;
  }

  const OwnPlaces own_;
  const NameFilter& filter_;
  const std::string& spool_dir_;
  Listing listing_;
  absl::flat_hash_map<FoundFile::Id, uint32_t> last_input_of_;
};

}  // namespace

absl::StatusOr<Listing> ListInputs(const InputList& list,
                                   const std::string& spool_dir) {
  Lister lister(list, spool_dir);
  for (const std::string& input : list.inputs) {
    MR_RETURN_IF_ERROR(lister.Add(input));
    lister.EndInput();
  }
  for (const std::string& list_file : list.list_files) {
    MR_RETURN_IF_ERROR(lister.AddNamesIn(list_file));
    lister.EndInput();
  }
  return std::move(lister).Finish();
}

}  // namespace millrace
