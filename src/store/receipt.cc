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

}  // namespace

absl::StatusOr<bool> WriteReceipt(const std::string& dir, Receipt receipt) {
  receipt.set_version(kReceiptVersion);
  const std::string bytes = receipt.SerializeAsString();
  if (setxattr(Places(dir).success_mark().c_str(), kAttribute, bytes.data(),
               bytes.size(), 0) == 0) {
    return false;
  }
  MR_RETURN_IF_ERROR(WriteFileAtomically(dir + "/" + kReceiptFile, bytes,
                                         Durability::kUnsynced));
  return true;
}

std::optional<Receipt> ReadReceipt(const std::string& dir) {
  const std::string mark = Places(dir).success_mark();
  // Opening it, unlike looking at it, gets past what NFS has cached.
  if (!File::Open(mark, O_RDONLY | O_NONBLOCK).ok()) return std::nullopt;
  std::array<char, 8192> buffer;
  const ssize_t size =
      getxattr(mark.c_str(), kAttribute, buffer.data(), buffer.size());
  const std::string bytes =
      size >= 0 ? std::string(buffer.data(), size)
                : ReadFile(dir + "/" + kReceiptFile).value_or("");
  Receipt receipt;
  if (!receipt.ParseFromString(bytes) || receipt.version() != kReceiptVersion) {
    return std::nullopt;
  }
  return receipt;
}

}  // namespace millrace
