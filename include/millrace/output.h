// Where Reduce writes the job's output.

#ifndef MILLRACE_OUTPUT_H_
#define MILLRACE_OUTPUT_H_

#include <charconv>
#include <memory>
#include <string_view>
#include <type_traits>

#include "millrace/decimal.h"
#include "millrace/host.h"

namespace millrace {
inline namespace sdk {

// Each part of what is written may be a string, a char or a number.
class Output {
 public:
  // Hands its bytes to `write(target, bytes)`, which may throw.
  Output(void (*write)(void* target, std::string_view bytes), void* target)
      : write_(write), target_(target) {}

  // The usual line: the key, a space and the value.
  template <typename Name, typename Value>
  void Write(const Name& key, const Value& value) {
    Line(key, ' ', value);
  }

  template <typename Value>
  void Write(std::string_view key, const Value& value) {
    Line(key, ' ', value);
  }

  // The parts with nothing between them, then a newline.
  template <typename... Part>
  void Line(const Part&... parts) {
    Raw(parts..., '\n');
  }

  // The parts alone, for output that is not lines.
  template <typename... Part>
  void Raw(const Part&... parts) {
    (Append(parts), ...);
  }

  // The SDK calls this after the last Reduce.
  __attribute__((noinline)) void Flush() {
    if (size_ > 0) write_(target_, {buffer_.get(), std::exchange(size_, 0)});
  }

 private:
  static constexpr size_t kCapacity = 256 << 10;
  static constexpr size_t kLongestNumber = 48;

  template <typename Part>
  void Append(const Part& part) {
    if constexpr (std::is_same_v<Part, char>) {
      if (size_ == kCapacity) Flush();
      buffer_[size_++] = part;
    } else if constexpr (std::is_arithmetic_v<Part>) {
      if (size_ + kLongestNumber > kCapacity) Flush();
      char* const start = &buffer_[size_];
      size_ += std::to_chars(start, start + kLongestNumber, +part).ptr - start;
    } else if constexpr (std::is_same_v<Part, Decimal>) {
      const std::optional<SmallDecimal> small = part.Small();
      small && small->scale == 0 ? Append(int64_t{small->units})
                                 : Append(part.Text());
    } else {
      const std::string_view text = part;
      if (size_ + text.size() > kCapacity) {
        Flush();
        if (text.size() > kCapacity) return write_(target_, text);
      }
      size_ += text.copy(buffer_.get() + size_, text.size());
    }
  }

  void (*write_)(void*, std::string_view);
  void* target_;
  std::unique_ptr<char[]> buffer_{new char[kCapacity]};
  size_t size_ = 0;
};

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_OUTPUT_H_
