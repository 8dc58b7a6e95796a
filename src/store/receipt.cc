#include "store/receipt.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include <array>

#include "store/atomic_file.h"
#include "store/places.h"

namespace millrace {
namespace {

constexpr uint32_t kReceiptVersion = 1;
constexpr char kAttribute[] = "user.millrace.receipt";

std::string Serialize(Receipt receipt) {
  receipt.set_version(kReceiptVersion);
  return receipt.SerializeAsString();
}

std::optional<Receipt> ParseReceipt(const std::string& bytes) {
  Receipt receipt;
  if (!receipt.ParseFromString(bytes) || receipt.version() != kReceiptVersion)
    return std::nullopt;
  return receipt;
}

bool SetAttribute(const std::string& path, const std::string& bytes) {
  return setxattr(path.c_str(), kAttribute, bytes.data(), bytes.size(), 0) == 0;
}

std::optional<std::string> GetAttribute(const std::string& path) {
  std::array<char, 8192> buffer;
  const ssize_t size =
      getxattr(path.c_str(), kAttribute, buffer.data(), buffer.size());
  return size >= 0 ? std::optional(std::string(buffer.data(), size))
                   : std::nullopt;
}

}  // namespace

absl::StatusOr<bool> WriteReceipt(const std::string& dir, Receipt receipt) {
  const std::string bytes = Serialize(std::move(receipt));
  if (SetAttribute(Places(dir).success_mark(), bytes)) return false;
  MR_RETURN_IF_ERROR(WriteFileAtomically(dir + "/" + kReceiptFile, bytes,
                                         Durability::kUnsynced));
  return true;
}

std::optional<Receipt> ReadReceipt(const std::string& dir) {
  const std::string mark = Places(dir).success_mark();
  // Opening it, unlike looking at it, gets past what NFS has cached.
  if (!File::Open(mark, O_RDONLY | O_NONBLOCK).ok()) return std::nullopt;
  const std::optional<std::string> bytes = GetAttribute(mark);
  return ParseReceipt(bytes ? *bytes
                            : ReadFile(dir + "/" + kReceiptFile).value_or(""));
}

void AttachReceipt(const std::string& file, Receipt receipt) {
  SetAttribute(file, Serialize(std::move(receipt)));
}

std::optional<Receipt> ReadAttachedReceipt(const std::string& file) {
  return ParseReceipt(GetAttribute(file).value_or(""));
}

}  // namespace millrace
