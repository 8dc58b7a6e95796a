#include "records/output/output_writer.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <utility>

#include "base/checksum.h"
#include "records/codec/codec.h"

namespace millrace {
namespace {

constexpr size_t kBufferBytes = 256 << 10;
// A write of this size is not worth copying.
constexpr size_t kLargeWrite = 64 << 10;
constexpr off_t kWritebackBytes = 4 << 20;

absl::StatusOr<OutputSeal> SealOf(const std::string& path, uint64_t checksum) {
  MR_ASSIGN_OR_RETURN(const int64_t changed_ns, ChangeTimeOf(path));
  OutputSeal seal;
  seal.set_checksum(checksum);
  seal.set_changed_ns(changed_ns);
  return seal;
}

class FileWriter : public OutputWriter {
 public:
  FileWriter(AtomicFile out, std::unique_ptr<Filter> compressor)
      : out_(std::move(out)), compressor_(std::move(compressor)) {}

  absl::Status Write(std::string_view bytes) override {
    if (compressor_ != nullptr) return Compress(bytes, /*last=*/false);
    if (bytes.size() >= kLargeWrite) {
      MR_RETURN_IF_ERROR(Flush());
      return WriteToFile(bytes);
    }
    if (bytes.size() > kBufferBytes - buffered_) MR_RETURN_IF_ERROR(Flush());
    buffered_ += bytes.copy(buffer_.get() + buffered_, bytes.size());
    return absl::OkStatus();
  }

  absl::Status Commit(Durability durability) override {
    if (compressor_ != nullptr) MR_RETURN_IF_ERROR(Compress("", /*last=*/true));
    MR_RETURN_IF_ERROR(Flush());
    return out_.Commit(durability);
  }

  absl::StatusOr<OutputSeal> Seal() const override {
    return SealOf(out_.path(), checksum_.value());
  }

 private:
  absl::Status Compress(std::string_view bytes, bool last) {
    for (bool ended = false; last ? !ended : !bytes.empty();) {
      if (buffered_ == kBufferBytes) MR_RETURN_IF_ERROR(Flush());
      std::span<char> room(buffer_.get() + buffered_, kBufferBytes - buffered_);
      MR_ASSIGN_OR_RETURN(ended, compressor_->Step(bytes, room, last));
      buffered_ = kBufferBytes - room.size();
    }
    return absl::OkStatus();
  }

  absl::Status Flush() {
    return WriteToFile({buffer_.get(), std::exchange(buffered_, 0)});
  }

  absl::Status WriteToFile(std::string_view bytes) {
    checksum_.Add(bytes);
    MR_RETURN_IF_ERROR(out_.file().Write(bytes));
    written_ += std::ssize(bytes);
    // Whole steps only: a page that is under writeback may block its writer.
    const off_t due =
        (written_ - written_back_) / kWritebackBytes * kWritebackBytes;
    if (due > 0) {
      // Only a hint. The sync in Commit reports what goes wrong.
      sync_file_range(out_.file().fd(), written_back_, due,
                      SYNC_FILE_RANGE_WRITE);
      written_back_ += due;
    }
    return absl::OkStatus();
  }

  AtomicFile out_;
  std::unique_ptr<Filter> compressor_;
  std::unique_ptr<char[]> buffer_ =
      std::make_unique_for_overwrite<char[]>(kBufferBytes);
  size_t buffered_ = 0;
  RunningChecksum checksum_;
  off_t written_ = 0;
  off_t written_back_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<OutputWriter>> OutputWriter::Create(
    const std::string& path, Codec codec) {
  auto compressor = MakeCompressor(codec);
  if (compressor == nullptr && codec != CODEC_NONE) {
    return absl::InvalidArgumentError("output can be gzip or zstd only");
  }
  MR_ASSIGN_OR_RETURN(AtomicFile out, AtomicFile::Create(path));
  return std::make_unique<FileWriter>(std::move(out), std::move(compressor));
}

absl::StatusOr<OutputSeal> ReadSeal(const std::string& path) {
  // The time comes first, so that a write during the reading shows later.
  MR_ASSIGN_OR_RETURN(OutputSeal seal, SealOf(path, 0));
  MR_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  const auto buffer = std::make_unique_for_overwrite<char[]>(kBufferBytes);
  RunningChecksum checksum;
  for (size_t count = kBufferBytes; count == kBufferBytes;) {
    MR_ASSIGN_OR_RETURN(count, file.Read(buffer.get(), kBufferBytes));
    checksum.Add({buffer.get(), count});
  }
  seal.set_checksum(checksum.value());
  return seal;
}

absl::StatusOr<int64_t> ChangeTimeOf(const std::string& path) {
  struct stat info;
  if (stat(path.c_str(), &info) != 0) return ErrnoError("examine", path);
  return info.st_ctim.tv_sec * 1'000'000'000 + info.st_ctim.tv_nsec;
}

}  // namespace millrace
