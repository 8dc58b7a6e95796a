// The lab form: MILLRACE_LAB_PLUGIN(Map, Reduce) makes a plugin of
//   Pairs Map(std::string_view file, std::string_view contents);
//   std::string Reduce(std::string_view key,
//                      const std::vector<std::string>& values);
// Each string_view may be a const std::string& instead, and Pairs may be a
// std::vector<KeyValue>.

#ifndef MILLRACE_LAB_PLUGIN_H_
#define MILLRACE_LAB_PLUGIN_H_

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "millrace/plugin.h"

namespace millrace {
inline namespace sdk {

struct KeyValue {
  std::string key;
  std::string value;
};

// What Map returns. It is filled like a std::vector<KeyValue>, but keeps all
// the bytes in one buffer, which is several times as fast.
class Pairs {
 public:
  struct View {
    std::string_view key;
    std::string_view value;
  };

  Pairs() = default;
  Pairs(std::initializer_list<View> pairs) {
    for (const View& pair : pairs) push_back(pair);
  }

  void push_back(View pair) {
    const size_t sizes[] = {pair.key.size(), pair.value.size()};
    const size_t end = size_ + sizeof(sizes) + sizes[0] + sizes[1];
    if (end + MR_PADDING > capacity_) Grow(4 * (end + MR_PADDING));
    char* const key =
        static_cast<char*>(std::memcpy(&bytes_[size_], sizes, sizeof(sizes))) +
        sizeof(sizes);
    pair.value.copy(key + pair.key.copy(key, sizes[0]), sizes[1]);
    size_ = end;
  }
  void emplace_back(std::string_view key, std::string_view value) {
    push_back({key, value});
  }

  // For the SDK.
  void EmitTo(Emitter& out) const {
    out.Run({bytes_.get(), size_}, [&] {
      for (const char* at = bytes_.get(); at != bytes_.get() + size_;) {
        size_t sizes[2];
        std::memcpy(sizes, at, sizeof(sizes));
        at += sizeof(sizes);
        out.Emit({at, sizes[0]}, {at + sizes[0], sizes[1]});
        at += sizes[0] + sizes[1];
      }
    });
  }

 private:
  __attribute__((noinline)) void Grow(size_t capacity) {
    std::unique_ptr<char[]> larger(new char[capacity]);
    std::copy_n(bytes_.get(), size_, larger.get());
    bytes_ = std::move(larger);
    capacity_ = capacity;
  }

  std::unique_ptr<char[]> bytes_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

namespace detail {

inline void EmitAll(const Pairs& pairs, Emitter& out) { pairs.EmitTo(out); }

template <typename Pair>
void EmitAll(const std::vector<Pair>& pairs, Emitter& out) {
  for (const auto& [key, value] : pairs) out.Emit(key, value);
}

// Passes text as whichever kind of string the user's function takes.
struct AnyString {
  // NOLINTBEGIN(google-explicit-constructor)
  operator std::string_view() const { return text; }
  operator std::string() const { return std::string(text); }
  // NOLINTEND(google-explicit-constructor)
  std::string_view text;
};

template <auto kMap, auto kReduce>
class LabJob {
 public:
  static MrPlugin Describe() {
    MrPlugin plugin = Adapter<LabJob>::Describe();
    plugin.whole_file = 1;
    return plugin;
  }

  void Map(const Chunk& chunk, Emitter& out) {
    EmitAll(kMap(AnyString{chunk.file()}, AnyString{chunk.text()}), out);
  }

  void Reduce(std::string_view key, Values& values, Output& out) {
    // Kept from task to task, and grown in large steps: for a key with millions
    // of values, most of the cost is in fresh pages.
    static std::vector<std::string> list;
    list.clear();
    for (const std::string_view value : values) {
      if (list.size() == list.capacity()) list.reserve(4 * list.size() + 1024);
      list.emplace_back(value);
    }
    out.Write(key, kReduce(AnyString{key}, list));
  }
};

}  // namespace detail
}  // namespace sdk
}  // namespace millrace

#define MILLRACE_LAB_PLUGIN(Map, Reduce) \
  MILLRACE_FORMS(std::vector<MrPlugin>{  \
      ::millrace::sdk::detail::LabJob<Map, Reduce>::Describe()})

#endif  // MILLRACE_LAB_PLUGIN_H_
