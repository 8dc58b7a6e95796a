#include "engine/format/map_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "base/checksum.h"
#include "base/file.h"
#include "engine/format/block_writer.h"
#include "store/attempt_files.h"

namespace millrace {
namespace {

constexpr uint32_t kVersion = 0x314F524D;  // "MRO1"
constexpr uint64_t kLargestPiece = 1 << 20;

struct DirectoryEntry {
  Extent extents;
  uint64_t checksum;
};

struct Footer {
  uint32_t partitions;
  uint32_t version;
};

template <typename T>
std::string_view BytesOf(const T* items, size_t count) {
  return {reinterpret_cast<const char*>(items), count * sizeof(T)};
}

absl::Status Damaged(const File& file) {
  return absl::DataLossError(fmt::format("{} is damaged", file.name()));
}

}  // namespace

absl::Status ReadExactly(const File& file, Extent extent, void* out) {
  MR_ASSIGN_OR_RETURN(
      const size_t size,
      file.ReadAt(extent.offset, static_cast<char*>(out), extent.size));
  return size == extent.size ? absl::OkStatus() : Damaged(file);
}

absl::StatusOr<std::vector<Extent>> ReadExtents(const File& file,
                                                uint32_t partition) {
  MR_ASSIGN_OR_RETURN(uint64_t end, file.Size());
  Footer footer;
  if (end < sizeof(footer)) return Damaged(file);
  end -= sizeof(footer);
  MR_RETURN_IF_ERROR(ReadExactly(file, {end, sizeof(footer)}, &footer));
  DirectoryEntry entry;
  if (footer.version != kVersion || partition >= footer.partitions ||
      end < footer.partitions * sizeof(entry)) {
    return Damaged(file);
  }
  end -= (footer.partitions - partition) * sizeof(entry);
  MR_RETURN_IF_ERROR(ReadExactly(file, {end, sizeof(entry)}, &entry));
  // Each extent stands for a block, which bounds how many there can be.
  const uint64_t count = entry.extents.size / sizeof(Extent);
  if (entry.extents.offset > end || count > end / kBlockOverhead ||
      entry.extents.size % sizeof(Extent) != 0) {
    return Damaged(file);
  }
  std::vector<Extent> extents(count);
  MR_RETURN_IF_ERROR(ReadExactly(file, entry.extents, extents.data()));
  if (Checksum(BytesOf(extents.data(), count), partition) != entry.checksum) {
    return Damaged(file);
  }
  return extents;
}

absl::Status WriteIndex(const File& file, uint64_t offset,
                        const std::vector<std::vector<Extent>>& partitions) {
  std::string index;
  std::vector<DirectoryEntry> directory;
  for (uint32_t partition = 0; partition < partitions.size(); ++partition) {
    const std::vector<Extent>& extents = partitions[partition];
    const std::string_view bytes = BytesOf(extents.data(), extents.size());
    directory.push_back(
        {{offset + index.size(), bytes.size()}, Checksum(bytes, partition)});
    index += bytes;
  }
  index += BytesOf(directory.data(), directory.size());
  const Footer footer = {static_cast<uint32_t>(partitions.size()), kVersion};
  index += BytesOf(&footer, 1);
  return file.Write(index);
}

absl::Status ReadMapOutput(const std::string& path, uint32_t partition,
                           ByteSink& out) {
  MR_ASSIGN_OR_RETURN(const File file, OpenAttemptFile(path));
  MR_ASSIGN_OR_RETURN(const std::vector<Extent> extents,
                      ReadExtents(file, partition));
  uint64_t capacity = kBlockOverhead;
  for (const Extent& extent : extents) {
    capacity = std::clamp(extent.size, capacity, kLargestPiece);
  }
  const auto buffer = std::make_unique_for_overwrite<char[]>(capacity);
  for (Extent rest : extents) {
    while (rest.size > 0) {
      const uint64_t size = std::min(rest.size, capacity);
      MR_RETURN_IF_ERROR(ReadExactly(file, {rest.offset, size}, buffer.get()));
      MR_RETURN_IF_ERROR(out.Write({buffer.get(), size}));
      rest = {rest.offset + size, rest.size - size};
    }
  }
  const BlockPlace end = {partition, static_cast<uint32_t>(extents.size())};
  return out.Write(BlockSealer(false).Seal(buffer.get(), 0, end));
}

}  // namespace millrace
