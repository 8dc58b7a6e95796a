// The lab form: MILLRACE_LAB_PLUGIN(Map, Reduce) makes a plugin of
//   std::vector<KeyValue> Map(std::string_view file, std::string_view
//   contents); std::string Reduce(std::string_view key,
//                      const std::vector<std::string>& values);
// Each string_view may be a const std::string& instead.

#ifndef MILLRACE_LAB_PLUGIN_H_
#define MILLRACE_LAB_PLUGIN_H_

#include <algorithm>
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

namespace detail {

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
    const auto pairs = kMap(AnyString{chunk.file()}, AnyString{chunk.text()});
    // Short strings lie inside the vector, and all but its last are padded.
    std::string_view inside(reinterpret_cast<const char*>(pairs.data()),
                            pairs.size() * sizeof(pairs[0]));
    inside.remove_suffix(
        std::min(inside.size(), sizeof(pairs[0]) + MR_PADDING));
    out.Run(inside, [&] {
      for (const auto& [key, value] : pairs) out.Emit(key, value);
    });
  }

  void Reduce(std::string_view key, Values& values, Output& out) {
    values_.clear();
    for (const std::string_view value : values) values_.emplace_back(value);
    out.Write(key, kReduce(AnyString{key}, values_));
  }

 private:
  std::vector<std::string> values_;
};

}  // namespace detail
}  // namespace sdk
}  // namespace millrace

#define MILLRACE_LAB_PLUGIN(Map, Reduce) \
  MILLRACE_EXPORT((::millrace::sdk::detail::LabJob<Map, Reduce>::Describe()))

#endif  // MILLRACE_LAB_PLUGIN_H_
