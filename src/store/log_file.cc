#include "store/log_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <cstddef>
#include <cstring>

#include "base/checksum.h"
#include "base/status.h"

namespace millrace {
namespace {

struct Header {
  // Seeded with the frame's place, so that a body cannot pass for a frame.
  uint64_t OwnHash(uint64_t offset) const {
    return Checksum(
        {reinterpret_cast<const char*>(this), offsetof(Header, own_hash)},
        offset);
  }

  uint64_t size;
  uint64_t body_hash;
  uint64_t own_hash;
};
static_assert(sizeof(Header) == kFrameHeaderBytes);

}  // namespace

std::string FrameHeader(std::string_view body, uint64_t offset) {
  Header header = {body.size(), Checksum(body)};
  header.own_hash = header.OwnHash(offset);
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

std::optional<std::string_view> FrameAt(std::string_view log, size_t offset) {
  Header header;
  if (log.size() - offset < sizeof header) return std::nullopt;
  std::memcpy(&header, &log[offset], sizeof header);
  if (header.own_hash != header.OwnHash(offset)) return std::nullopt;
  const std::string_view body = log.substr(offset + sizeof header, header.size);
  if (Checksum(body) != header.body_hash) return std::nullopt;
  return body;
}

std::string FirstLineOfLog(std::string_view name, uint64_t version) {
  return fmt::format("{}{}\n", name, version);
}

std::optional<uint64_t> VersionOfLog(std::string_view log,
                                     std::string_view name) {
  if (!log.starts_with(name)) return std::nullopt;
  uint64_t version = 0;
  std::from_chars(log.data() + name.size(), log.data() + log.size(), version);
  if (!log.starts_with(FirstLineOfLog(name, version))) return std::nullopt;
  return version;
}

absl::StatusOr<File> ContinueLog(const std::string& path,
                                 uint64_t intact_bytes) {
  const int create = intact_bytes == 0 ? O_CREAT : 0;
  MR_ASSIGN_OR_RETURN(File file,
                      File::Open(path, O_WRONLY | O_APPEND | create, 0600));
  MR_ASSIGN_OR_RETURN(const uint64_t size, file.Size());
  // Cutting it also gives back the room that was reserved beyond its end.
  if (size > 0 && ftruncate(file.fd(), intact_bytes) != 0)
    return ErrnoError("write", path);
  return file;
}

}  // namespace millrace
