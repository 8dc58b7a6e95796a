// The streaming form: MILLRACE_PLUGIN(Job) makes a plugin of a struct.
//
// One Job is constructed for each task and destroyed after it. It has
//   void Map(const Chunk&, Emitter&);
// and any of
//   void Reduce(std::string_view key, Values&, Output&);
//   void Combine(std::string_view key, Values&, Emitter&);
//   bool Merge(Struct& held, const Struct& later);  // For kMerge.
//   void FinishMap(Emitter&);
//   void FinishReduce(Output&);
//   static uint32_t Partition(std::string_view key, uint32_t partitions);
//   static constexpr Combiner kCombiner;
//   static constexpr bool kMixedValues;
//   static constexpr bool kTotalOrder;
//   static constexpr char kGroupSeparator;
//   static constexpr uint32_t kGroupBytes;
//   static constexpr uint32_t kInputs;
//   static constexpr uint32_t kDefaultReducers;
// It reports a failure by throwing.
//
// For tables, Map takes a Row in place of the Chunk. A job writes rows if it
// has
//   std::vector<std::string> Columns();
// and its Reduce, or without that its Map, takes a RowOutput.
//
// MILLRACE_PLUGIN(First, Second, ...) makes a plugin of several steps. A step
// hands pairs to the next if its Reduce and FinishReduce take an Emitter, or if
// it has no Reduce. The next one then has no Map, or one of
//   void Map(std::string_view key, std::string_view value, Emitter&);
//   void Map(uint32_t input, std::string_view key, std::string_view value,
//            Emitter&);
// A step may also have
//   static constexpr uint32_t kReads[];
//   static constexpr const char* kRepeatWhile;

#ifndef MILLRACE_PLUGIN_H_
#define MILLRACE_PLUGIN_H_

#include <utility>
#include <vector>

#include "millrace/abi.h"
#include "millrace/adapter.h"

namespace millrace {
inline namespace sdk {

namespace detail {

template <typename... Job, size_t... kIndex>
std::vector<MrPlugin> DescribeSteps(
    std::index_sequence<kIndex...> /*indexes*/) {
  return {Adapter < Job, kIndex == 0,
          kIndex + 1 == sizeof...(Job) > ::Describe()...};
}

// Puts the forms, and the steps of each, into one linked list.
inline const MrPlugin* Link(std::vector<std::vector<MrPlugin>>& forms) {
  for (size_t form = 0; form < forms.size(); ++form) {
    std::vector<MrPlugin>& steps = forms[form];
    for (size_t i = 1; i < steps.size(); ++i)
      steps[i - 1].next_step = &steps[i];
    if (form > 0) forms[form - 1][0].next_form = steps.data();
  }
  return forms[0].data();
}

}  // namespace detail

// For MILLRACE_FORMS: these steps, for a job whose settings match `when`. That
// is one or more NAME=PATTERN with spaces between them, in which `*` stands for
// any text.
template <typename... Job>
std::vector<MrPlugin> Form(const char* when = nullptr) {
  std::vector<MrPlugin> steps =
      detail::DescribeSteps<Job...>(std::index_sequence_for<Job...>());
  steps[0].when = when;
  return steps;
}

}  // namespace sdk
}  // namespace millrace

// Makes a plugin whose settings choose its steps. A job runs the first Form
// that fits, and the last must have no condition.
#define MILLRACE_FORMS(...)                                          \
  extern "C" const MrPlugin* millrace_plugin(const MrHost* host) {   \
    ::millrace::sdk::detail::host = host;                            \
    static std::vector<std::vector<MrPlugin>> forms = {__VA_ARGS__}; \
    return ::millrace::sdk::detail::Link(forms);                     \
  }                                                                  \
  static_assert(true, "so that a semicolon follows")

// What `mrrun PLUGIN --help` says before the settings.
#define MILLRACE_HELP(text)                               \
  extern "C" const char* millrace_help() { return text; } \
  static_assert(true, "so that a semicolon follows")

// Declares all the settings of a plugin of either form, so that a job with any
// other is refused: MILLRACE_SETTINGS({"name", "what it does"}, ...).
#define MILLRACE_SETTINGS(...)                         \
  extern "C" const MrSetting* millrace_settings() {    \
    static const auto kSettings = [] {                 \
      std::vector<MrSetting> settings = {__VA_ARGS__}; \
      settings.push_back({});                          \
      return settings;                                 \
    }();                                               \
    return kSettings.data();                           \
  }                                                    \
  static_assert(true, "so that a semicolon follows")

#define MILLRACE_PLUGIN(...) \
  MILLRACE_FORMS(::millrace::sdk::Form<__VA_ARGS__>())

#endif  // MILLRACE_PLUGIN_H_
