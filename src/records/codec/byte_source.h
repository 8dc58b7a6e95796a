// Streams of bytes, and the filters that decompress or decode them.

#ifndef MILLRACE_RECORDS_CODEC_BYTE_SOURCE_H_
#define MILLRACE_RECORDS_CODEC_BYTE_SOURCE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/status.h"

namespace millrace {

class ByteSource {
 public:
  virtual ~ByteSource() = default;
  // Fills `buffer`, and returns less than its size only at the end.
  virtual absl::StatusOr<size_t> Read(std::span<char> buffer) = 0;
  // How many bytes are left, if that is known.
  virtual std::optional<uint64_t> remaining() const { return std::nullopt; }
};

class Filter {
 public:
  Filter() = default;
  Filter(const Filter&) = delete;
  Filter& operator=(const Filter&) = delete;
  virtual ~Filter() = default;

  // Converts some of `in` into `out` and advances both. `last` says that no
  // input follows `in`. Returns whether the stream may end here.
  virtual absl::StatusOr<bool> Step(std::string_view& in, std::span<char>& out,
                                    bool last) = 0;
  // The memory that it has reserved for the bytes that it has put out lately.
  virtual uint64_t window_bytes() const { return 0; }
};

// The part of --memory that a filter's window may take.
struct WindowRoom {
  // The codecs' usual levels need no more, and a worker has that to spare.
  static constexpr uint64_t kFree = 10 << 20;

  uint64_t bytes = UINT64_MAX - kFree;  // Besides kFree.
  double largest_share = 1;             // Of --memory; for the advice.
  uint64_t needed = 0;                  // Set by a filter that did not fit.
};

// `head` and then `source`, through `filter`. Errors name the file `name`.
std::unique_ptr<ByteSource> Filtered(std::unique_ptr<Filter> filter,
                                     std::unique_ptr<ByteSource> source,
                                     std::string_view name,
                                     std::string_view head = {},
                                     WindowRoom* room = nullptr);

// `bytes` must outlive the result.
std::unique_ptr<ByteSource> SourceOf(std::string_view bytes);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_CODEC_BYTE_SOURCE_H_
