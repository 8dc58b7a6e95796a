// The records of a chunk, one at a time.

#ifndef MILLRACE_RECORDS_H_
#define MILLRACE_RECORDS_H_

#include <algorithm>
#include <string_view>

#include "millrace/text.h"

namespace millrace {
inline namespace sdk {

// They are as --records defines them. Each comes without its
// RecordEnding().
class Records {
 public:
  explicit Records(const MrChunk& chunk)
      : chunk_(chunk), rest_(detail::ToView(chunk.text)) {
    ++*this;
  }

  Records begin() const { return *this; }
  detail::End end() const { return {}; }
  bool operator!=(detail::End) const { return !done_; }
  std::string_view operator*() const { return record_; }

  void operator++() {
    detail::Pulse();
    if (chunk_.record_views != nullptr) {
      done_ = chunk_.record_count-- == 0;
      if (!done_) record_ = detail::ToView(*chunk_.record_views++);
      return;
    }
    done_ = rest_.empty() && started_;  // An empty file is one record.
    started_ = true;
    size_t size = chunk_.record_bytes > 0 ? chunk_.record_bytes : rest_.size();
    if (chunk_.lines_per_record > 0) {
      size = rest_.find('\n');
      for (uint32_t n = 1; n < chunk_.lines_per_record && size < rest_.size();
           ++n) {
        size = rest_.find('\n', size + 1);
      }
    }
    record_ = rest_.substr(0, size);
    rest_.remove_prefix(
        std::min(record_.size() + (chunk_.lines_per_record > 0), rest_.size()));
  }

 private:
  MrChunk chunk_;
  std::string_view rest_;
  std::string_view record_;
  bool started_ = false;
  bool done_ = false;
};

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_RECORDS_H_
