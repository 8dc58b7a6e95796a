// Turns the members of a job into the C functions of an MrPlugin.

#ifndef MILLRACE_ADAPTER_H_
#define MILLRACE_ADAPTER_H_

#include <cstring>
#include <exception>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "millrace/abi.h"
#include "millrace/chunk.h"
#include "millrace/emitter.h"
#include "millrace/host.h"
#include "millrace/job_members.h"
#include "millrace/output.h"
#include "millrace/row.h"
#include "millrace/row_output.h"
#include "millrace/text.h"
#include "millrace/values.h"

namespace millrace {
inline namespace sdk {

// Built-in combiners, for values that are numbers; and the job's own Merge.
enum Combiner {
  kSum = MR_COMBINE_SUM,
  kMin = MR_COMBINE_MIN,
  kMax = MR_COMBINE_MAX,
  kMerge
};

// For kColumnNeed: the job uses Cells for whole rows, or InputColumns too.
enum ColumnNeed {
  kWholeRows = MR_COLUMNS_TO_COPY,
  kAllColumns = MR_COLUMNS_ALL
};

namespace detail {

// Runs the user's code, and keeps its exceptions from crossing the ABI.
template <typename Body>
int Caught(Body body) {
  try {
    body();
    return 0;
  } catch (const HostFailure&) {  // NOLINT(bugprone-empty-catch): host knows.
  } catch (const Refusal& refusal) {
    host->refuse(ToBytes(refusal.what()));
  } catch (const std::exception& error) {
    host->fail(ToBytes(error.what()));
  } catch (const std::string& message) {
    host->fail(ToBytes(message));
  } catch (const char* message) {
    host->fail(ToBytes(message));
  } catch (...) {
    host->fail(ToBytes("an exception that is no std::exception"));
  }
  return 1;
}

// The same, and then tells the host what was counted.
template <typename Body>
int Guarded(Body body) {
  const int result = Caught(body);
  Counter::FlushAll();
  return result;
}

// The C functions of MrPlugin for one Job.
template <typename Job, bool kIsFirst = true, bool kIsLast = true>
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
    if constexpr (has_kCombiner<Job>) {
      if constexpr (int{Job::kCombiner} == kMerge) {
        plugin.merge = Merge;
      } else {
        plugin.builtin_combiner = Job::kCombiner;
      }
    }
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
    if constexpr (has_kColumnNeed<Job>) plugin.columns = Job::kColumnNeed;
    if constexpr (has_kDefaultReducers<Job>)
      plugin.reducers = Job::kDefaultReducers;
    plugin.takes_rows = TakesRows();
    plugin.gives_rows = GivesRows();
    plugin.takes_pairs = TakesPairs();
    plugin.reduce_emits = ReduceEmits();
    return plugin;
  }

 private:
  static constexpr bool GivesRows() {
    if constexpr (!has_Columns<Job>) {
      return false;
    } else if constexpr (has_Reduce<Job>) {
      return CanReduceTo<Job, RowOutput>(0);
    } else {
      return CanMap<Job, Row, RowOutput&>(0) ||
             CanMap<Job, Chunk, RowOutput&>(0);
    }
  }

  using MapOutput =
      std::conditional_t<GivesRows() && !has_Reduce<Job>, RowOutput, Emitter>;

  static constexpr bool TakesRows() {
    if constexpr (CanMap<Job, Chunk, MapOutput&>(0)) {
      return false;
    } else {
      return CanMap<Job, Row, MapOutput&>(0);
    }
  }

  static constexpr bool TakesPairs() {
    if constexpr (kIsFirst) {
      return false;
    } else {
      return !CanMap<Job, Chunk, MapOutput&>(0) && !TakesRows();
    }
  }

  static constexpr bool ReduceEmits() {
    // Each question compiles the job's Reduce, which may not allow the next.
    if constexpr (GivesRows()) {  // NOLINT(bugprone-branch-clone)
      return false;
    } else if constexpr (CanReduceTo<Job, Output>(0)) {
      return false;
    } else {
      return CanReduceTo<Job, Emitter>(0);
    }
  }

  // Whether a key that is not text would end up in the output as its encoding.
  static constexpr bool KeysAreText() {
    return has_Reduce<Job> ? !kIsTypedKey<KeyType<Job>> && !ReduceEmits()
                           : kIsLast;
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

  // Calls `body(job, out)` with an Output or a RowOutput.
  template <typename Body>
  static int Writing(void* state, Body body) {
    Adapter& self = *static_cast<Adapter*>(state);
    return Guarded([&] {
      if (!self.output_) {
        self.output_.emplace(
            [](void*, std::string_view bytes) {
              Check(host->write(ToBytes(bytes)));
            },
            nullptr);
      }
      if constexpr (GivesRows()) {
        if (!self.rows_) self.rows_.emplace(*self.output_, self.job_.Columns());
        body(self.job_, *self.rows_);
      } else {
        body(self.job_, *self.output_);
      }
      self.output_->Flush();
    });
  }

  // Calls `body(job, out)` with what Map takes.
  template <typename Body>
  static int Mapping(void* state, std::string_view chunk, Body body) {
    if constexpr (std::is_same_v<MapOutput, RowOutput>) {
      return Writing(state, body);
    } else {
      return Emitting(state, chunk, body);
    }
  }

  static int Map(void* state, const MrChunk* chunk) {
    return Mapping(state, ToView(chunk->text), [&](Job& job, MapOutput& out) {
      if constexpr (TakesRows()) {
        for (size_t row = 0; row < chunk->record_count; ++row) {
          Pulse();
          job.Map(Row(*chunk, row), out);
        }
      } else if constexpr (!TakesPairs()) {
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

  static int FinishMap(void* state) {
    return Mapping(
        state, {},
        []([[maybe_unused]] Job& job, [[maybe_unused]] MapOutput& out) {
          if constexpr (has_FinishMap<Job>) job.FinishMap(out);
        });
  }

  // Calls `visit` with the key as Reduce takes it.
  template <typename Visit>
  static void WithKey(std::string_view key, Visit visit) {
    if constexpr (kIsTypedKey<KeyType<Job>>) {
      KeyReader reader(key);
      visit(reader.All<KeyType<Job>>());
    } else {
      visit(key);
    }
  }

  static int Combine(void* state) {
    return Emitting(state, {}, [](Job& job, Emitter& out) {
      Values::ForEachGroup([&](std::string_view key, Values& values) {
        WithKey(key,
                [&](const auto& typed) { job.Combine(typed, values, out); });
      });
    });
  }

  static int Merge(void* state, char* held, size_t held_size, MrBytes later,
                   int* merged) {
    using Value = decltype(FirstOf(&Job::Merge));
    Job& job = static_cast<Adapter*>(state)->job_;
    const auto merge = [&](auto& first, const auto& second) {
      if constexpr (std::is_void_v<decltype(job.Merge(first, second))>) {
        job.Merge(first, second);
        return true;
      } else {
        return job.Merge(first, second);
      }
    };
    return Caught([&] {
      if constexpr (std::is_same_v<Value, HeldValue>) {
        HeldValue value = {held, held_size};
        *merged = merge(value, ToView(later));
      } else {
        static_assert(kIsPlainStruct<Value>,
                      "Merge takes a plain struct, or a HeldValue");
        auto value = ValueAs<Value>({held, held_size});
        *merged = merge(value, ValueAs<Value>(ToView(later)));
        if (*merged) std::memcpy(held, &value, sizeof value);
      }
    });
  }

  static int Reduce(void* state) {
    const auto reduce_all = [](Job& job, auto& out) {
      Values::ForEachGroup([&](std::string_view key, Values& values) {
        WithKey(GroupOf(key),
                [&](const auto& typed) { job.Reduce(typed, values, out); });
      });
      if constexpr (has_FinishReduce<Job>) job.FinishReduce(out);
    };
    if constexpr (ReduceEmits()) {
      return Emitting(state, {}, reduce_all);
    } else {
      return Writing(state, reduce_all);
    }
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
  Emitter emitter_{KeysAreText()};
  std::optional<Output> output_;
  std::optional<RowOutput> rows_;
};

}  // namespace detail

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_ADAPTER_H_
