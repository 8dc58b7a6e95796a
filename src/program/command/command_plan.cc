#include "program/command/command_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

namespace millrace {
namespace {

Traits::Combiner CombinerFor(std::string_view command) {
  if (command == "sum" || command == "count") return Traits::SUM;
  if (command == "min") return Traits::MIN;
  if (command == "max") return Traits::MAX;
  return command.empty() ? Traits::NO_COMBINER : Traits::OWN_COMBINER;
}

bool IsBuiltInName(std::string_view command) {
  return !command.empty() && CombinerFor(command) != Traits::OWN_COMBINER;
}

absl::Status PlanCombiner(const Commands& commands, CommandPlan& plan) {
  std::string_view combiner = commands.combiner();
  plan.builtin_reducer = IsBuiltInName(commands.reducer());
  if (plan.builtin_reducer) {
    if (!combiner.empty() && combiner != commands.reducer()) {
      return absl::InvalidArgumentError(fmt::format(
          "--reducer {} combines by itself, so it takes no other --combiner",
          commands.reducer()));
    }
    combiner = commands.reducer();
  } else if (combiner == "count") {
    return absl::InvalidArgumentError(
        "--combiner count would change what the reducer reads; print KEY<TAB>1 "
        "and use --combiner sum");
  }
  plan.traits.set_combiner(CombinerFor(combiner));
  if (IsBuiltInName(combiner)) {
    plan.values = combiner == "count" ? CommandPlan::Values::kOnes
                                      : CommandPlan::Values::kNumbers;
  }
  return absl::OkStatus();
}

absl::Status PlanKeyFields(const Commands& commands, CommandPlan& plan) {
  uint32_t named = std::max(commands.partition_fields(), 1U);
  for (const SortKey& key : plan.order) {
    named = std::max({named, key.first_field, key.last_field});
  }
  plan.key_fields = commands.key_fields();
  if (plan.key_fields == 0) {
    // A built-in must not fold by other fields than the user had in mind.
    plan.key_fields = plan.values == CommandPlan::Values::kText ? named : 1;
    const bool to_line_end =
        std::ranges::any_of(plan.order, [](const SortKey& key) {
          return key.first_field > 1 && key.last_field == 0 && !key.numeric;
        });
    if (to_line_end && plan.key_fields == named) plan.key_fields = UINT32_MAX;
  }
  if (named <= plan.key_fields) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("--sort or --partition-fields names field {}, but the key "
                  "ends with field "
                  "{}; see --key-fields",
                  named, plan.key_fields));
}

absl::Status PlanPartitions(const Commands& commands, CommandPlan& plan) {
  // Fields that only --sort adds to the key do not scatter a key's lines.
  const uint32_t fields = plan.partition_fields =
      commands.partition_fields() > 0 ? commands.partition_fields()
                                      : std::max(commands.key_fields(), 1U);
  if (fields == plan.key_fields) return absl::OkStatus();

  KeyPrefix prefix;
  if (plan.order.empty() && !commands.total_order()) {
    prefix.set_fields(fields);
    prefix.set_separator(static_cast<uint8_t>(plan.separator));
  } else {
    // Ranges of prefixes are ranges of keys only if the prefix sorts first.
    if (plan.order.empty()) plan.order.push_back({.last_field = fields});
    const auto outside =
        std::ranges::find_if(plan.order, [&](const SortKey& key) {
          return key.last_field == 0 || key.last_field > fields;
        });
    prefix.set_fields(outside - plan.order.begin());
  }

  if (!plan.order.empty() && !commands.total_order()) {
    plan.traits.set_own_partitioner(true);
  } else if (prefix.fields() > 0) {
    *plan.traits.mutable_key_prefix() = prefix;
  } else if (commands.partition_fields() > 0) {
    return absl::InvalidArgumentError(
        "with --total-order, --sort must start with the --partition-fields");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<CommandPlan> PlanCommands(const Commands& commands) {
  CommandPlan plan;
  if (!commands.separator().empty())
    plan.separator = commands.separator().front();
  plan.traits.set_has_reduce(!commands.reducer().empty());
  plan.traits.set_whole_tables(true);
  plan.traits.set_total_order(commands.total_order());
  MR_ASSIGN_OR_RETURN(plan.order, ParseSortOrder(commands.sort_order()));
  MR_RETURN_IF_ERROR(PlanCombiner(commands, plan));
  MR_RETURN_IF_ERROR(PlanKeyFields(commands, plan));
  MR_RETURN_IF_ERROR(PlanPartitions(commands, plan));
  return plan;
}

}  // namespace millrace
