// What Map reads.

#ifndef MILLRACE_CHUNK_H_
#define MILLRACE_CHUNK_H_

#include <algorithm>
#include <string_view>

#include "millrace/text.h"

namespace millrace {
inline namespace sdk {

// The records of a chunk, as --records defines them. Each comes without its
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

// Whole records from one file, valid until Map returns. Where a chunk starts
// and ends must make no difference to Map.
class Chunk {
 public:
  explicit Chunk(const MrChunk& chunk) : chunk_(chunk) {}

  // Each line ends in a bare newline.
  std::string_view text() const {
    if (chunk_.record_views != nullptr && RecordEnding().back() != '\n') {
      throw Refusal(
          "this plugin reads lines or words, so a delimiter of its records "
          "must end in \\n");
    }
    return detail::ToView(chunk_.text);
  }
  // The file's name as the user typed it.
  std::string_view file() const { return detail::ToView(chunk_.file); }
  // Which INPUT argument the file came from, from 0.
  uint32_t input() const { return chunk_.input; }

  // Whether its first record is the first of the file, and so may be a header.
  bool starts_file() const { return chunk_.starts_file != 0; }
  // Whether each record is one or more lines, and a newline follows it.
  bool has_lines() const { return chunk_.lines_per_record > 0; }

  sdk::Words Words() const { return sdk::Words(text()); }
  Parts Lines() const { return sdk::Lines(text()); }
  sdk::Records Records() const { return sdk::Records(chunk_); }

 private:
  const MrChunk& chunk_;
};

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_CHUNK_H_
