#include "records/format/input_file.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "records/codec/encoding.h"
#include "records/codec/packing.h"
#include "records/format/line_ends.h"

namespace millrace {
namespace {

absl::Status CheckStamp(const Piece& piece, const struct stat& info) {
  const FileStamp& stamp = piece.stamp();
  if (std::cmp_equal(info.st_size, stamp.size()) &&
      (piece.spooled() || ModifiedNanoseconds(info) == stamp.modified_ns())) {
    return absl::OkStatus();
  }
  return FileChanged(piece.name());
}

class FileRange : public ByteSource {
 public:
  FileRange(const File& file, uint64_t begin, uint64_t end, Progress& progress)
      : file_(file), next_(begin), end_(end), progress_(progress) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    const size_t size = std::min<uint64_t>(buffer.size(), end_ - next_);
    MR_ASSIGN_OR_RETURN(const size_t count,
                        file_.ReadAt(next_, buffer.data(), size));
    if (count < size) return FileChanged(file_.name());
    next_ += count;
    MR_RETURN_IF_ERROR(progress_.Tick(count));
    return count;
  }
  std::optional<uint64_t> remaining() const override { return end_ - next_; }

 private:
  const File& file_;
  uint64_t next_;
  uint64_t end_;
  Progress& progress_;
};

}  // namespace

int64_t ModifiedNanoseconds(const struct stat& info) {
  // Unsigned, so that an absurd date wraps around.
  return static_cast<int64_t>(info.st_mtim.tv_sec * uint64_t{1'000'000'000} +
                              info.st_mtim.tv_nsec);
}

absl::Status FileChanged(std::string_view name) {
  return BadInput(name,
                  "the file changed after the job started; to resume, put it "
                  "back with its old modification time, or else start afresh");
}

absl::Status InputError(std::string_view action, std::string_view name) {
  const bool is_users = errno == ENOENT || errno == EACCES ||
                        errno == ENOTDIR || errno == ELOOP ||
                        errno == ENAMETOOLONG;
  const absl::Status error = ErrnoError(action, name);
  return is_users ? absl::InvalidArgumentError(error.message()) : error;
}

absl::StatusOr<const char*> InputFinder::EnterFolderOf(const Piece& piece) {
  const std::string& path = piece.path().empty() ? piece.name() : piece.path();
  const std::string_view folder(path.data(), path.rfind('/') + 1);
  if (!folder_.is_open() || folder_.name() != folder) {
    const auto full_path = std::filesystem::path(working_dir_) / folder / ".";
    const int fd = open(full_path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) return InputError("read", piece.name());
    folder_ = File(fd, std::string(folder));
  }
  return path.c_str() + folder.size();
}

absl::StatusOr<File> InputFinder::Open(const Piece& piece) {
  MR_ASSIGN_OR_RETURN(const char* name, EnterFolderOf(piece));
  const int fd = openat(folder_.fd(), name, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return InputError("read", piece.name());
  return File(fd, piece.name());
}

absl::Status InputFinder::CheckUnchanged(const Piece& piece) {
  MR_ASSIGN_OR_RETURN(const char* name, EnterFolderOf(piece));
  struct stat info;
  if (fstatat(folder_.fd(), name, &info, 0) != 0) {
    return InputError("read", piece.name());
  }
  return CheckStamp(piece, info);
}

absl::StatusOr<InputFile> InputFile::Open(InputFinder& finder,
                                          const Piece& piece,
                                          const InputFormat& format) {
  MR_ASSIGN_OR_RETURN(File file, finder.Open(piece));
  return InputFile(std::move(file), piece, format);
}

absl::Status InputFile::CheckUnchanged() const {
  struct stat info;
  if (fstat(file_.fd(), &info) != 0) return ErrnoError("read", file_.name());
  return CheckStamp(*piece_, info);
}

absl::StatusOr<bool> InputFile::CanCut() const {
  if (format_->records() == InputFormat::WHOLE_FILE ||
      CodecOf(piece_->name()) != CODEC_NONE) {
    return false;
  }
  const std::string& encoding = format_->encoding();
  if (format_->records() == InputFormat::FIXED || encoding == kRawEncoding) {
    return true;
  }
  std::string buffer(2 * kLineEndHorizon, '\0');
  MR_ASSIGN_OR_RETURN(const size_t count,
                      file_.ReadAt(0, buffer.data(), buffer.size()));
  // Only the reader of the first bytes learns what they say about the rest.
  const std::string_view head(buffer.data(), count);
  if (PackingOfContents(head) != nullptr ||
      PackingOfName(piece_->name(), head) != nullptr ||
      HasMacLineEnds(head, count == piece_->stamp().size()))
    return false;
  const ByteOrderMark mark = FindByteOrderMark(head);
  if (encoding.empty() || encoding == kUtf8) return mark.encoding.empty();
  return mark.bytes.empty() && IsSingleByte(encoding);
}

absl::StatusOr<uint64_t> InputFile::Align(uint64_t offset,
                                          uint64_t give_up) const {
  give_up = std::min(give_up, piece_->stamp().size());
  if (offset == 0) return 0;
  if (offset >= give_up) return give_up;
  if (format_->records() == InputFormat::FIXED) {
    const uint64_t size = format_->record_bytes();
    return std::min((offset + size - 1) / size * size, give_up);
  }
  std::array<char, 4096> buffer;
  for (uint64_t at = offset - 1; at < give_up; at += buffer.size()) {
    MR_ASSIGN_OR_RETURN(const size_t count,
                        file_.ReadAt(at, buffer.data(), buffer.size()));
    const size_t newline = std::string_view(buffer.data(), count).find('\n');
    if (newline != std::string_view::npos) {
      return std::min(at + newline + 1, give_up);
    }
  }
  return give_up;
}

std::unique_ptr<ByteSource> InputFile::Read(uint64_t begin, uint64_t end,
                                            Progress& progress) const {
  return std::make_unique<FileRange>(file_, begin, end, progress);
}

}  // namespace millrace
