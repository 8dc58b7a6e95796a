#include "base/workspace.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "millrace/abi.h"

namespace millrace {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = 2 << 20;

}  // namespace

Memory Carve(Memory& memory, size_t bytes) {
  const Memory part = memory.first(bytes / kCacheLine * kCacheLine);
  memory = memory.subspan(part.size());
  return part;
}

Workspace::Workspace(size_t bytes)
    : bytes_(std::max(bytes, kSmallest) / kCacheLine * kCacheLine) {}

Workspace::~Workspace() {
  if (!mapping_.empty()) munmap(mapping_.data(), mapping_.size());
}

size_t Workspace::MostSpared(double share) const {
  return std::min<size_t>(bytes_ * share, bytes_ - kSmallest);
}

absl::StatusOr<Memory> Workspace::Get(size_t spared) {
  const size_t bytes = (bytes_ - spared) / kCacheLine * kCacheLine;
  const size_t size = bytes + kHugePage + MR_PADDING;
  if (mapping_.size() != size) {
    if (!mapping_.empty()) munmap(mapping_.data(), mapping_.size());
    mapping_ = {};
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
      return ErrnoError("reserve", fmt::format("--memory {}", bytes_));
    }
    madvise(start, size, MADV_HUGEPAGE);  // Only a hint.
    mapping_ = {static_cast<char*>(start), size};
  }
  const size_t to_huge_page =
      -reinterpret_cast<uintptr_t>(mapping_.data()) % kHugePage;
  return mapping_.subspan(to_huge_page, bytes);
}

}  // namespace millrace
