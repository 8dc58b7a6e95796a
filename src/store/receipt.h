// A finished job's receipt. `_SUCCESS` must stay empty, or `cat out/*` would
// show it, so the receipt is an extended attribute of that file. On a mount
// without those it is a hidden file beside it.

#ifndef MILLRACE_STORE_RECEIPT_H_
#define MILLRACE_STORE_RECEIPT_H_

#include <optional>
#include <string>

#include "base/status.h"
#include "proto/journal.pb.h"

namespace millrace {

inline constexpr char kReceiptFile[] = ".millrace-receipt";

// Adds it to the _SUCCESS in `dir`. Returns whether that took a kReceiptFile.
absl::StatusOr<bool> WriteReceipt(const std::string& dir, Receipt receipt);

// Empty unless `dir` has a _SUCCESS with a receipt that this release can read.
std::optional<Receipt> ReadReceipt(const std::string& dir);

// The same for a result that is one file. Without extended attributes it has
// none.
void AttachReceipt(const std::string& file, Receipt receipt);
std::optional<Receipt> ReadAttachedReceipt(const std::string& file);

}  // namespace millrace

#endif  // MILLRACE_STORE_RECEIPT_H_
