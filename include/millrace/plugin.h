// The streaming form: MILLRACE_PLUGIN(Job) makes a plugin of a struct.
//
// One Job is constructed for each task and destroyed after it. It has
//   void Map(const Chunk&, Emitter&);
// and any of
//   void Reduce(std::string_view key, Values&, Output&);
//   void Combine(std::string_view key, Values&, Emitter&);
//   void FinishMap(Emitter&);
//   void FinishReduce(Output&);
//   static uint32_t Partition(std::string_view key, uint32_t partitions);
//   static constexpr Combiner kCombiner;
//   static constexpr bool kTotalOrder;
//   static constexpr char kGroupSeparator;
//   static constexpr uint32_t kGroupBytes;
//   static constexpr uint32_t kInputs;
// It reports a failure by throwing.

#ifndef MILLRACE_PLUGIN_H_
#define MILLRACE_PLUGIN_H_

#include <exception>
#include <string_view>
#include <type_traits>
#include <vector>

#include "millrace/chunk.h"
#include "millrace/emitter.h"
#include "millrace/output.h"
#include "millrace/values.h"

namespace millrace {
inline namespace sdk {

// Built-in combiners, for integer values.
enum Combiner {
  kSum = MR_COMBINE_SUM,
  kMin = MR_COMBINE_MIN,
  kMax = MR_COMBINE_MAX
};

namespace detail {

// Whether Job has anything of this name, be it private, overloaded or generic:
// the name is then ambiguous in a class that also inherits it from elsewhere.
// So a member that cannot be used is a compile error, and is never left out.
template <typename Job, typename Other>
struct Both : Job, Other {};

#define MILLRACE_DETECT(member)            \
  struct With_##member {                   \
    int member;                            \
  };                                       \
  template <typename Job, typename = void> \
  constexpr bool has_##member = true;      \
  template <typename Job>                  \
  constexpr bool has_##member<             \
      Job, std::void_t<decltype(&Both<Job, With_##member>::member)>> = false
MILLRACE_DETECT(reduce);
MILLRACE_DETECT(Reduce);
MILLRACE_DETECT(Combine);
MILLRACE_DETECT(FinishMap);
MILLRACE_DETECT(FinishReduce);
MILLRACE_DETECT(Partition);
MILLRACE_DETECT(kCombiner);
MILLRACE_DETECT(kTotalOrder);
MILLRACE_DETECT(kGroupSeparator);
MILLRACE_DETECT(kGroupBytes);
MILLRACE_DETECT(kInputs);
#undef MILLRACE_DETECT

// Runs the user's code, and keeps its exceptions from crossing the ABI.
template <typename Body>
int Guarded(Body body) {
  int result = 1;
  try {
    body();
    result = 0;
  } catch (const HostFailure&) {  // NOLINT(bugprone-empty-catch): host knows.
  } catch (const std::exception& error) {
    host->fail(ToBytes(error.what()));
  } catch (const std::string& message) {
    host->fail(ToBytes(message));
  } catch (const char* message) {
    host->fail(ToBytes(message));
  } catch (...) {
    host->fail(ToBytes("an exception that is no std::exception"));
  }
  Counter::FlushAll();
  return result;
}

// The C functions of MrPlugin for one Job.
template <typename Job>
class Adapter {
 public:
  static_assert(!std::is_final_v<Job>, "a job cannot be final");
  static_assert(has_Reduce<Job> || !has_reduce<Job>,
                "Reduce is written with a capital R");

  static MrPlugin Describe() {
    MrPlugin plugin = {};
    plugin.abi_version = MR_ABI_VERSION;
    plugin.group_separator = -1;
    plugin.pulse = &pulse;
    plugin.begin = Begin;
    plugin.finish_map = FinishMap;
    plugin.end = [](void* state) { delete static_cast<Adapter*>(state); };
    plugin.map = Map;
    if constexpr (has_Reduce<Job>) plugin.reduce = Reduce;
    if constexpr (has_Combine<Job>) plugin.combine = Combine;
    if constexpr (has_Partition<Job>) plugin.partition = Partition;
    if constexpr (has_kCombiner<Job>) plugin.builtin_combiner = Job::kCombiner;
    if constexpr (has_kTotalOrder<Job>) plugin.total_order = Job::kTotalOrder;
    if constexpr (has_kGroupBytes<Job>) plugin.group_bytes = Job::kGroupBytes;
    if constexpr (has_kInputs<Job>) plugin.inputs = Job::kInputs;
    if constexpr (has_kGroupSeparator<Job>) {
      plugin.group_separator = static_cast<uint8_t>(Job::kGroupSeparator);
    }
    return plugin;
  }

 private:
  static int Begin(void** state) {
    return Guarded([&] { *state = new Adapter(); });
  }

  // Calls `body(job, emitter)`.
  template <typename Body>
  static int Emitting(void* state, std::string_view chunk, Body body) {
    Adapter& self = *static_cast<Adapter*>(state);
    return Guarded([&] {
      self.emitter_.Run(chunk, [&] { body(self.job_, self.emitter_); });
    });
  }

  static int Map(void* state, const MrChunk* chunk) {
    return Emitting(state, ToView(chunk->text), [&](Job& job, Emitter& out) {
      job.Map(Chunk(*chunk), out);
    });
  }

  static int FinishMap([[maybe_unused]] void* state) {
    if constexpr (has_FinishMap<Job>) {
      return Emitting(state, {},
                      [](Job& job, Emitter& out) { job.FinishMap(out); });
    }
    return 0;
  }

  static int Combine(void* state) {
    return Emitting(state, {}, [](Job& job, Emitter& out) {
      Values::ForEachGroup([&](std::string_view key, Values& values) {
        job.Combine(key, values, out);
      });
    });
  }

  static int Reduce(void* state) {
    Job& job = static_cast<Adapter*>(state)->job_;
    return Guarded([&] {
      Output out(
          [](void*, std::string_view bytes) {
            Check(host->write(ToBytes(bytes)));
          },
          nullptr);
      Values::ForEachGroup([&](std::string_view key, Values& values) {
        job.Reduce(GroupOf(key), values, out);
      });
      if constexpr (has_FinishReduce<Job>) job.FinishReduce(out);
      out.Flush();
    });
  }

  static int Partition(void* /*state*/, const MrPair* pairs, size_t count,
                       uint32_t partitions, uint32_t* out) {
    return Guarded([&] {
      for (size_t i = 0; i < count; ++i) {
        *host->current_key = {pairs[i].key, pairs[i].key_size};
        out[i] =
            Job::Partition(GroupOf(ToView(*host->current_key)), partitions);
      }
      *host->current_key = {};
    });
  }

  static std::string_view GroupOf(std::string_view key) {
    if constexpr (has_kGroupSeparator<Job>) {
      return Cut(key, Job::kGroupSeparator).first;
    } else if constexpr (has_kGroupBytes<Job>) {
      return key.substr(0, Job::kGroupBytes);
    }
    return key;
  }

  Job job_{};
  Emitter emitter_;
};

}  // namespace detail
}  // namespace sdk
}  // namespace millrace

#define MILLRACE_EXPORT(description)                               \
  extern "C" const MrPlugin* millrace_plugin(const MrHost* host) { \
    ::millrace::sdk::detail::host = host;                          \
    static const MrPlugin kPlugin = description;                   \
    return &kPlugin;                                               \
  }                                                                \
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

#define MILLRACE_PLUGIN(Job) \
  MILLRACE_EXPORT(::millrace::sdk::detail::Adapter<Job>::Describe())

#endif  // MILLRACE_PLUGIN_H_
