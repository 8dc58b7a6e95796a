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
//   static constexpr bool kMixedValues;
//   static constexpr bool kTotalOrder;
//   static constexpr char kGroupSeparator;
//   static constexpr uint32_t kGroupBytes;
//   static constexpr uint32_t kInputs;
// It reports a failure by throwing.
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

#include <exception>
#include <iterator>
#include <string_view>
#include <type_traits>
#include <utility>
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
MILLRACE_DETECT(map);
MILLRACE_DETECT(Map);
MILLRACE_DETECT(reduce);
MILLRACE_DETECT(Reduce);
MILLRACE_DETECT(Combine);
MILLRACE_DETECT(FinishMap);
MILLRACE_DETECT(FinishReduce);
MILLRACE_DETECT(Partition);
MILLRACE_DETECT(kCombiner);
MILLRACE_DETECT(kMixedValues);
MILLRACE_DETECT(kTotalOrder);
MILLRACE_DETECT(kGroupSeparator);
MILLRACE_DETECT(kGroupBytes);
MILLRACE_DETECT(kInputs);
MILLRACE_DETECT(kReads);
MILLRACE_DETECT(kRepeatWhile);
#undef MILLRACE_DETECT

// Whether Job's Map, or Reduce, can be called with these arguments.
template <typename Job, typename... Arguments>
constexpr auto CanMap(int)
    -> decltype(std::declval<Job&>().Map(std::declval<Arguments>()...), true) {
  return true;
}
template <typename Job, typename... Arguments>
constexpr bool CanMap(...) {
  return false;
}
template <typename Job, typename Out>
constexpr auto CanReduceTo(int)
    -> decltype(std::declval<Job&>().Reduce(std::string_view(),
                                            std::declval<Values&>(),
                                            std::declval<Out&>()),
                true) {
  return true;
}
template <typename Job, typename Out>
constexpr bool CanReduceTo(...) {
  return false;
}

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
template <typename Job, bool kIsFirst = true>
class Adapter {
 public:
  static_assert(!std::is_final_v<Job>, "a job cannot be final");
  static_assert(has_Map<Job> || !has_map<Job>,
                "Map is written with a capital M");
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
    if constexpr (has_kMixedValues<Job>)
      plugin.mixed_values = Job::kMixedValues;
    if constexpr (has_kTotalOrder<Job>) plugin.total_order = Job::kTotalOrder;
    if constexpr (has_kGroupBytes<Job>) plugin.group_bytes = Job::kGroupBytes;
    if constexpr (has_kInputs<Job>) plugin.inputs = Job::kInputs;
    if constexpr (has_kGroupSeparator<Job>) {
      plugin.group_separator = static_cast<uint8_t>(Job::kGroupSeparator);
    }
    if constexpr (has_kReads<Job> && !kIsFirst) {
      plugin.reads = std::data(Job::kReads);
      plugin.read_count = std::size(Job::kReads);
    }
    if constexpr (has_kRepeatWhile<Job>)
      plugin.repeat_while = Job::kRepeatWhile;
    plugin.takes_pairs = TakesPairs();
    plugin.reduce_emits = ReduceEmits();
    return plugin;
  }

 private:
  static constexpr bool TakesPairs() {
    if constexpr (kIsFirst) {
      return false;
    } else {
      return !CanMap<Job, Chunk, Emitter&>(0);
    }
  }

  static constexpr bool ReduceEmits() {
    if constexpr (CanReduceTo<Job, Output>(0)) {
      return false;
    } else {
      return CanReduceTo<Job, Emitter>(0);
    }
  }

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
      if constexpr (!TakesPairs()) {
        job.Map(Chunk(*chunk), out);
      } else if constexpr (has_Map<Job>) {
        MapPairs(job, *chunk, out);
      } else {
        Check(host->emit(chunk->pairs, chunk->pair_count));
      }
    });
  }

  static void MapPairs(Job& job, const MrChunk& chunk, Emitter& out) {
    using Text = std::string_view;
    for (size_t i = 0; i < chunk.pair_count; ++i) {
      Pulse();
      char digits[20];
      const Text key(chunk.pairs[i].key, chunk.pairs[i].key_size);
      const Text value = TextOf(chunk.pairs[i], digits);
      if constexpr (CanMap<Job, uint32_t, Text, Text, Emitter&>(0)) {
        job.Map(chunk.input, key, value, out);
      } else {
        job.Map(key, value, out);
      }
    }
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
    if constexpr (ReduceEmits()) {
      return Emitting(state, {}, ReduceAll<Emitter>);
    } else {
      return Guarded([&] {
        Output out(
            [](void*, std::string_view bytes) {
              Check(host->write(ToBytes(bytes)));
            },
            nullptr);
        ReduceAll(static_cast<Adapter*>(state)->job_, out);
        out.Flush();
      });
    }
  }

  template <typename Out>
  static void ReduceAll(Job& job, Out& out) {
    Values::ForEachGroup([&](std::string_view key, Values& values) {
      job.Reduce(GroupOf(key), values, out);
    });
    if constexpr (has_FinishReduce<Job>) job.FinishReduce(out);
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

template <typename First, typename... Later>
std::vector<MrPlugin> DescribeSteps() {
  std::vector<MrPlugin> steps = {Adapter<First>::Describe(),
                                 Adapter<Later, false>::Describe()...};
  for (size_t i = 1; i < steps.size(); ++i) steps[i - 1].next_step = &steps[i];
  return steps;
}

}  // namespace detail
}  // namespace sdk
}  // namespace millrace

#define MILLRACE_EXPORT(...)                                       \
  extern "C" const MrPlugin* millrace_plugin(const MrHost* host) { \
    ::millrace::sdk::detail::host = host;                          \
    static const std::vector<MrPlugin> kSteps = __VA_ARGS__;       \
    return kSteps.data();                                          \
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

#define MILLRACE_PLUGIN(...) \
  MILLRACE_EXPORT(::millrace::sdk::detail::DescribeSteps<__VA_ARGS__>())

#endif  // MILLRACE_PLUGIN_H_
