#include "engine/sort/grouper.h"

#include <algorithm>

#include "engine/format/pair_codec.h"

namespace millrace {
namespace {

// Both are padded. Neighbours in key order differ near their ends if anywhere.
bool SameKey(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  const size_t tail = a.size() > 8 ? a.size() - 8 : 0;
  return OrderedPrefix(a.data() + tail, a.size()) ==
             OrderedPrefix(b.data() + tail, a.size()) &&
         (tail == 0 || std::memcmp(a.data(), b.data(), tail) == 0);
}

}  // namespace

absl::Status Grouper::Refill() {
  if (group_ && group_->data() != kept_group_.data()) {
    kept_group_.assign(*group_).append(sizeof(uint64_t), '\0');
    group_ = {kept_group_.data(), group_->size()};
  }
  MR_ASSIGN_OR_RETURN(unread_, input_.Next());
  return absl::OkStatus();
}

size_t Grouper::Unpack(size_t count) {
  const char* at = list_.value;
  const char* const end = at + list_.value_size;
  while (repeats_ == 0 && at < end && count < pairs_.size()) {
    Pair& pair = pairs_[count++];
    pair.key = list_.key;
    pair.key_size = list_.key_size;
    uint64_t times = 0;
    at = DecodeValue(DecodeRepeats(at, times), pair);
    if (times == 1) continue;
    repeated_ = pair;
    repeats_ = times - 1;
  }
  list_.value = at;
  list_.value_size = end - at;
  const size_t copies = std::min(repeats_, pairs_.size() - count);
  std::fill_n(pairs_.begin() + count, copies, repeated_);
  repeats_ -= copies;
  return count + copies;
}

absl::StatusOr<Groups> Grouper::Next() {
  MR_RETURN_IF_ERROR(progress_.Tick());
  if (unread_.empty() && list_.value_size == 0 && repeats_ == 0) {
    MR_RETURN_IF_ERROR(Refill());
  }
  starts_.fill(0);
  size_t count = 0;
  while (count < pairs_.size()) {
    if (repeats_ > 0 || list_.value_size > 0) {
      count = Unpack(count);
      continue;
    }
    if (unread_.empty()) break;
    const Pair& pair = unread_.front();
    unread_ = unread_.subspan(1);
    const std::string_view group = prefix_.Of(KeyOf(pair));
    starts_[count] = !group_ || !SameKey(*group_, group);
    group_ = group;
    if (IsList(pair)) {
      list_ = pair;
      list_.value_size &= ~kListBit;
    } else {
      pairs_[count++] = pair;
    }
  }
  pairs_read_ += count;
  return Groups{pairs_.data(), starts_.data(), count};
}

}  // namespace millrace
