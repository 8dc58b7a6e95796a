#include "records/codec/byte_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace millrace {
namespace {

class FilteredSource : public ByteSource {
 public:
  FilteredSource(std::unique_ptr<Filter> filter,
                 std::unique_ptr<ByteSource> source, std::string_view name,
                 std::string_view head, WindowRoom* room)
      : filter_(std::move(filter)),
        source_(std::move(source)),
        name_(name),
        input_(head),
        unread_(input_),
        room_(room) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    std::span<char> out = buffer;
    while (!out.empty()) {
      if (unread_.empty()) MR_RETURN_IF_ERROR(Refill());
      const bool last = unread_.empty();
      if (last && may_end_) break;
      const size_t room = out.size();
      const absl::StatusOr<bool> may_end = filter_->Step(unread_, out, last);
      if (!may_end.ok()) return WithContext(may_end.status(), name_);
      may_end_ = *may_end;
      if (last && !may_end_ && out.size() == room) {
        return BadInput(name_, "the compressed data is truncated");
      }
    }
    produced_ += buffer.size() - out.size();
    MR_RETURN_IF_ERROR(CheckWindow());
    return buffer.size() - out.size();
  }

 private:
  // A window takes memory only as it fills, so a small file fits with any.
  absl::Status CheckWindow() const {
    if (room_ == nullptr || std::min(filter_->window_bytes(), produced_) <=
                                room_->bytes + WindowRoom::kFree) {
      return absl::OkStatus();
    }
    room_->needed = filter_->window_bytes();
    const uint64_t megabytes = (room_->needed >> 20) + 1;
    return BadInput(
        name_,
        fmt::format("it takes {}M to decompress, so the job needs "
                    "--memory {:.0f}M or more",
                    megabytes, std::ceil(megabytes / room_->largest_share)));
  }

  absl::Status Refill() {
    constexpr uint64_t kInputBytes = 128 << 10;
    input_.resize(
        std::min(kInputBytes, source_->remaining().value_or(kInputBytes)));
    MR_ASSIGN_OR_RETURN(const size_t count, source_->Read(input_));
    unread_ = {input_.data(), count};
    return absl::OkStatus();
  }

  std::unique_ptr<Filter> filter_;
  std::unique_ptr<ByteSource> source_;
  std::string name_;
  std::string input_;
  std::string_view unread_;  // Of input_.
  WindowRoom* const room_;
  uint64_t produced_ = 0;
  bool may_end_ = true;  // A file of no bytes is empty in any format.
};

class MemorySource : public ByteSource {
 public:
  explicit MemorySource(std::string_view bytes) : bytes_(bytes) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    const size_t count = bytes_.copy(buffer.data(), buffer.size());
    bytes_.remove_prefix(count);
    return count;
  }
  std::optional<uint64_t> remaining() const override { return bytes_.size(); }

 private:
  std::string_view bytes_;
};

}  // namespace

std::unique_ptr<ByteSource> Filtered(std::unique_ptr<Filter> filter,
                                     std::unique_ptr<ByteSource> source,
                                     std::string_view name,
                                     std::string_view head, WindowRoom* room) {
  return std::make_unique<FilteredSource>(std::move(filter), std::move(source),
                                          name, head, room);
}

std::unique_ptr<ByteSource> SourceOf(std::string_view bytes) {
  return std::make_unique<MemorySource>(bytes);
}

}  // namespace millrace
