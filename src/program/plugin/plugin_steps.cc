#include "program/plugin/plugin_steps.h"

#include <fmt/format.h>

#include <cstddef>
#include <cstring>

#include "absl/strings/str_split.h"
#include "base/status.h"
#include "program/program.h"

namespace millrace {
namespace {

absl::StatusOr<Traits> TraitsOf(const MrPlugin& plugin) {
  const auto refuse = absl::InvalidArgumentError;
  if (!plugin.begin || !plugin.map || !plugin.finish_map || !plugin.end) {
    return refuse("it lacks begin, map, finish_map or end");
  }
  if (plugin.builtin_combiner > MR_COMBINE_MAX) {
    return refuse("its kCombiner is unknown");
  }
  if (plugin.builtin_combiner != 0 && plugin.combine) {
    return refuse("it has both kCombiner and Combine");
  }
  if (plugin.total_order != 0 && plugin.partition) {
    return refuse("it has both kTotalOrder and Partition");
  }
  if (plugin.group_separator >= 0 && plugin.group_bytes > 0) {
    return refuse("it has both kGroupSeparator and kGroupBytes");
  }
  if (plugin.merge && (plugin.combine || plugin.builtin_combiner != 0)) {
    return refuse("it has both Merge and another combiner");
  }
  if (plugin.columns > MR_COLUMNS_ALL)
    return refuse("its kColumnNeed is unknown");
  if (plugin.reducers > kMostReducers)
    return refuse("its kDefaultReducers is too large");
  if (!plugin.reduce &&
      (plugin.builtin_combiner != 0 || plugin.combine || plugin.merge ||
       plugin.partition || plugin.total_order != 0)) {
    return refuse("it combines, partitions or orders keys, but has no Reduce");
  }
  static_assert(int{MR_COMBINE_SUM} == Traits::SUM &&
                int{MR_COMBINE_MIN} == Traits::MIN &&
                int{MR_COMBINE_MAX} == Traits::MAX);
  Traits traits;
  traits.set_whole_file(plugin.whole_file != 0);
  traits.set_has_reduce(plugin.reduce != nullptr);
  traits.set_combiner(
      plugin.combine ? Traits::OWN_COMBINER
                     : static_cast<Traits::Combiner>(plugin.builtin_combiner));
  if (plugin.merge) traits.set_combiner(Traits::MERGE);
  traits.set_takes_rows(plugin.takes_rows != 0);
  traits.set_gives_rows(plugin.gives_rows != 0);
  traits.set_column_need(static_cast<Traits::ColumnNeed>(plugin.columns));
  traits.set_default_reducers(plugin.reducers);
  traits.set_own_partitioner(plugin.partition != nullptr);
  traits.set_total_order(plugin.total_order != 0);
  traits.set_inputs(plugin.inputs);
  if (plugin.group_separator >= 0) {
    traits.mutable_key_prefix()->set_fields(1);
    traits.mutable_key_prefix()->set_separator(plugin.group_separator);
  } else if (plugin.group_bytes > 0) {
    traits.mutable_key_prefix()->set_bytes(plugin.group_bytes);
  }
  traits.set_mixed_values(plugin.mixed_values != 0);
  traits.set_takes_pairs(plugin.takes_pairs != 0);
  traits.set_gives_pairs(plugin.reduce_emits != 0);
  if (plugin.repeat_while != nullptr)
    traits.set_repeat_while(plugin.repeat_while);
  for (size_t i = 0; i < plugin.read_count; ++i)
    traits.add_reads(plugin.reads[i] - 1);
  return traits;
}

// Fills in what step `index` reads, and checks that it gets what it takes.
absl::Status Connect(std::vector<PluginStep>& steps, uint32_t index) {
  Traits& traits = steps[index].traits;
  if (index > 0 && traits.reads().empty()) traits.add_reads(index - 1);
  const auto check_reading = [&](uint32_t step) {
    if (steps[step].traits.gives_pairs() == traits.takes_pairs()) {
      return absl::OkStatus();
    }
    return absl::InvalidArgumentError(
        traits.takes_pairs()
            ? fmt::format("its Map takes pairs, but step {} writes text",
                          step + 1)
            : fmt::format("its Map takes text, but step {} emits pairs",
                          step + 1));
  };
  for (const uint32_t step : traits.reads()) {
    if (step >= index) {
      return absl::InvalidArgumentError(
          "its kReads must name earlier steps, from 1");
    }
    MR_RETURN_IF_ERROR(check_reading(step));
  }
  if (index + 1 == steps.size() && traits.gives_pairs()) {
    return absl::InvalidArgumentError(
        "it is the last step, so its Reduce must write to an Output");
  }
  return traits.repeat_while().empty()
             ? absl::OkStatus()
             : WithContext(check_reading(index), "it repeats");
}

absl::StatusOr<std::vector<PluginStep>> ReadForm(const MrPlugin& first,
                                                 uint32_t version) {
  const size_t size = version < 3   ? offsetof(MrPlugin, next_step)
                      : version < 4 ? offsetof(MrPlugin, takes_rows)
                                    : sizeof first;
  std::vector<PluginStep> steps;
  for (const MrPlugin* next = &first; next != nullptr;
       next = steps.back().functions.next_step) {
    std::memcpy(&steps.emplace_back().functions, next, size);
  }

  const auto in_step = [&](size_t index, const absl::Status& status) {
    return steps.size() == 1
               ? status
               : WithContext(status, fmt::format("step {}", index + 1));
  };
  for (size_t i = 0; i < steps.size(); ++i) {
    absl::StatusOr<Traits> traits = TraitsOf(steps[i].functions);
    MR_RETURN_IF_ERROR(in_step(i, traits.status()));
    steps[i].traits = *std::move(traits);
    if (!steps[i].traits.has_reduce() && !steps[i].traits.gives_rows()) {
      steps[i].traits.set_gives_pairs(i + 1 < steps.size());
    }
  }
  for (size_t i = 0; i < steps.size(); ++i) {
    MR_RETURN_IF_ERROR(in_step(i, Connect(steps, i)));
  }
  return steps;
}

}  // namespace

absl::StatusOr<std::vector<PluginStep>> ReadSteps(const MrPlugin& first) {
  const uint32_t version = first.abi_version;
  if (version == 0 || version > MR_ABI_VERSION) {
    return absl::InvalidArgumentError(fmt::format(
        "it was built for plugin ABI version {}, and this Millrace has version "
        "{}; rebuild it",
        version, MR_ABI_VERSION));
  }
  std::vector<PluginStep> all;
  uint32_t number = 0;
  for (const MrPlugin* form = &first; form != nullptr; ++number) {
    MR_ASSIGN_OR_RETURN(std::vector<PluginStep> steps,
                        ReadForm(*form, version));
    const char* const when = steps[0].functions.when;
    form = steps[0].functions.next_form;
    if (form == nullptr && when != nullptr) {
      return absl::InvalidArgumentError("its last form must have no condition");
    }
    for (PluginStep& step : steps) {
      step.traits.set_form(number);
      for (const auto condition : absl::StrSplit(when != nullptr ? when : "",
                                                 ' ', absl::SkipEmpty())) {
        const std::pair<std::string, std::string> parts =
            absl::StrSplit(condition, absl::MaxSplits('=', 1));
        Setting& setting = *step.traits.add_when();
        setting.set_name(parts.first);
        setting.set_value(parts.second);
      }
      all.push_back(std::move(step));
    }
  }
  return all;
}

}  // namespace millrace
