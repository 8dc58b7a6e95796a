// Where Map and Combine put their pairs.

#ifndef MILLRACE_EMITTER_H_
#define MILLRACE_EMITTER_H_

#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "millrace/decimal.h"
#include "millrace/host.h"
#include "millrace/key.h"

namespace millrace {
inline namespace sdk {

namespace detail {

template <typename Type>
inline constexpr bool kIsPlainStruct =
    std::is_class_v<Type> && std::is_trivially_copyable_v<Type> &&
    !std::is_convertible_v<Type, std::string_view>;

template <typename Type>
inline constexpr bool kIsOptional = false;
template <typename Type>
inline constexpr bool kIsOptional<std::optional<Type>> = true;

}  // namespace detail

// Collects pairs and hands them to the host in batches. Keys and values are any
// bytes, and need not outlive the call.
class Emitter {
 public:
  explicit Emitter(bool keys_are_text = false)
      : keys_are_text_(keys_are_text), copies_(kCopyBytes + MR_PADDING) {}
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;

  void Emit(std::string_view key, std::string_view value) {
    if (!InChunk(key) || !InChunk(value)) {
      MakeRoom(key.size(), value.size());
      key = Keep(key);
      value = Keep(value);
    }
    next_->value = value.data();
    Push(key, static_cast<uint32_t>(value.size()));
  }

  // The same as emitting the number's decimal text, but faster.
  template <typename Integer,
            typename = std::enable_if_t<std::is_integral_v<Integer>>>
  void Emit(std::string_view key, Integer number) {
    static_assert(!std::is_same_v<Integer, char>, "emit a string, not a char");
    if constexpr (std::is_unsigned_v<Integer> && sizeof(Integer) == 8) {
      if (number > INT64_MAX) return Emit(key, std::to_string(number));
    }
    if (!InChunk(key)) {
      MakeRoom(key.size(), 0);
      key = Keep(key);
    }
    next_->number = static_cast<int64_t>(number);
    Push(key, MR_NUMBER);
  }

  // These too mean their decimal text.
  template <typename Real,
            std::enable_if_t<std::is_floating_point_v<Real>, int> = 0>
  void Emit(std::string_view key, Real number) {
    char buffer[48];
    Emit(key, detail::NumberText(number, buffer));
  }
  template <typename Exact,
            std::enable_if_t<std::is_same_v<Exact, Decimal>, short> = 0>
  void Emit(std::string_view key, const Exact& number) {
    const std::optional<SmallDecimal> small = number.Small();
    if (small && small->scale == 0) return Emit(key, small->units);
    Emit(key, number.Text());
  }

  // A plain struct, as its bytes. It must hold no pointer and no view.
  template <typename Struct,
            std::enable_if_t<detail::kIsPlainStruct<Struct>, char> = 0>
  void Emit(std::string_view key, const Struct& value) {
    static_assert(!detail::kIsOptional<Struct>,
                  "test an optional, and emit what it holds");
    Emit(key,
         std::string_view(reinterpret_cast<const char*>(&value), sizeof value));
  }

  // A key that is a number or a tuple sorts by value. Reduce takes that type.
  template <typename Typed, typename... Value,
            std::enable_if_t<detail::kIsTypedKey<Typed>, bool> = true>
  void Emit(const Typed& key, const Value&... value) {
    if (keys_are_text_) {
      throw Refusal(
          "Map emits a number or a tuple as a key, so Reduce must take that "
          "type");
    }
    Emit(std::string_view(typed_key_.Clear().Add(key)), value...);
  }

  // A key with an empty value.
  void Emit(std::string_view key) { Emit(key, key.substr(0, 0)); }

  // For the SDK: runs `body`, then hands over what it emitted. Bytes inside
  // `chunk`, which is padded and outlives the call, are not copied.
  template <typename Body>
  void Run(std::string_view chunk, Body body) {
    chunk_start_ = reinterpret_cast<uintptr_t>(chunk.data());
    chunk_size_ = chunk.size() <= MR_MAX_PAIR_PART ? chunk.size() : 0;
    next_ = pairs_;  // Drops what a call that threw left behind.
    copied_ = 0;
    body();
    Flush();
  }

 private:
  static constexpr size_t kBatch = 256;
  static constexpr size_t kCopyBytes = 32 << 10;

  bool InChunk(std::string_view bytes) const {
    return reinterpret_cast<uintptr_t>(bytes.data()) - chunk_start_ <
           chunk_size_;
  }

  void MakeRoom(size_t key_size, size_t value_size) {
    if (copied_ + key_size + value_size > kCopyBytes) {
      FlushAndFit(key_size, value_size);
    }
  }

  __attribute__((noinline)) void FlushAndFit(size_t key_size,
                                             size_t value_size) {
    if (key_size > MR_MAX_PAIR_PART || value_size > MR_MAX_PAIR_PART) {
      throw std::length_error("a key or value is over the limit of 1 GB");
    }
    Flush();
    copies_.resize(
        std::max(copies_.size(), key_size + value_size + MR_PADDING));
  }

  std::string_view Keep(std::string_view bytes) {
    if (InChunk(bytes)) return bytes;
    char* const copy = copies_.data() + copied_;
    copied_ += bytes.copy(copy, bytes.size());
    return {copy, bytes.size()};
  }

  void Push(std::string_view key, uint32_t value_size) {
    MrPair* const pair = next_;
    pair->key = key.data();
    pair->key_size = static_cast<uint32_t>(key.size());
    pair->value_size = value_size;
    next_ = pair + 1;
    detail::Pulse();
    if (pair + 1 == pairs_ + kBatch) Flush();
  }

  __attribute__((noinline)) void Flush() {
    const size_t count = std::exchange(next_, pairs_) - pairs_;
    copied_ = 0;
    if (count > 0) detail::Check(detail::host->emit(pairs_, count));
  }

  MrPair* next_ = pairs_;
  uintptr_t chunk_start_ = 0;
  size_t chunk_size_ = 0;
  size_t copied_ = 0;
  const bool keys_are_text_;
  Key typed_key_;
  std::vector<char> copies_;
  MrPair pairs_[kBatch];
};

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_EMITTER_H_
