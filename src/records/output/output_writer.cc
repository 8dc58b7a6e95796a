#include "records/output/output_writer.h"

#include <utility>

#include "records/codec/codec.h"
#include "store/attempt_files.h"

namespace millrace {
namespace {

constexpr size_t kBufferBytes = 256 << 10;
// A write of this size is not worth copying.
constexpr size_t kLargeWrite = 64 << 10;

class FileWriter : public OutputWriter {
 public:
  FileWriter(AtomicFile out, std::unique_ptr<Filter> compressor)
      : out_(std::move(out)), compressor_(std::move(compressor)) {}

  absl::Status Write(std::string_view bytes) override {
    if (compressor_ != nullptr) return Compress(bytes, /*last=*/false);
    if (bytes.size() >= kLargeWrite) {
      MR_RETURN_IF_ERROR(Flush());
      return out_.Write(bytes);
    }
    if (bytes.size() > kBufferBytes - buffered_) MR_RETURN_IF_ERROR(Flush());
    buffered_ += bytes.copy(buffer_.get() + buffered_, bytes.size());
    return absl::OkStatus();
  }

  absl::StatusOr<OutputSeal> Commit(Durability durability) override {
    if (compressor_ != nullptr) MR_RETURN_IF_ERROR(Compress("", /*last=*/true));
    MR_RETURN_IF_ERROR(Flush());
    return out_.Publish(durability);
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
    return out_.Write({buffer_.get(), std::exchange(buffered_, 0)});
  }

  ResultFile out_;
  std::unique_ptr<Filter> compressor_;
  std::unique_ptr<char[]> buffer_ =
      std::make_unique_for_overwrite<char[]>(kBufferBytes);
  size_t buffered_ = 0;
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

}  // namespace millrace
