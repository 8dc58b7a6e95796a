#include "program/command/command_program.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <optional>
#include <utility>

#include "base/log.h"
#include "program/builtin_reducer.h"
#include "program/command/command_environment.h"
#include "program/command/command_lines.h"
#include "program/command/command_plan.h"
#include "program/command/command_run.h"
#include "text/fields.h"
#include "text/file_names.h"

namespace millrace {
namespace {

uint64_t Hash(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

class CommandProgram : public Program {
 public:
  CommandProgram(Commands commands, CommandPlan plan)
      : commands_(std::move(commands)), plan_(std::move(plan)) {
    identity_.set_name(commands_.mapper());
    identity_.set_content_hash(
        fmt::format("{:016x}", Hash(commands_.SerializeAsString())));
    *identity_.mutable_traits() = plan_.traits;
  }

  const ProgramIdentity& identity() const override { return identity_; }

  absl::Status BeginTask(TaskContext& context) override {
    context_ = &context;
    MR_RETURN_IF_ERROR(CheckHadoopSettings(context));
    // All of them now, so that a bad reducer does not wait for the maps.
    MR_RETURN_IF_ERROR(Prepare("mapper", commands_.mapper(), mapper_));
    if (plan_.traits.combiner() == Traits::OWN_COMBINER) {
      MR_RETURN_IF_ERROR(Prepare("combiner", commands_.combiner(), combiner_));
    }
    if (plan_.traits.has_reduce() && !plan_.builtin_reducer) {
      MR_RETURN_IF_ERROR(Prepare("reducer", commands_.reducer(), reducer_));
    }
    return absl::OkStatus();
  }
  void EndTask() override { context_ = nullptr; }

  absl::Status Map(ChunkSource& input, PairSink& out) override {
    PairParser parser(plan_, format(), out);
    return RunMappers(input, parser);
  }

  absl::Status MapToOutput(ChunkSource& input, ByteSink& out) override {
    OutputCopier copier(format(), out);
    return RunMappers(input, copier);
  }

  absl::Status Combine(GroupSource& input, PairSink& out) override {
    PairParser parser(plan_, format(), out);
    return RunOnGroups("combiner", *combiner_, input, parser);
  }

  absl::Status Reduce(GroupSource& input, ByteSink& out) override {
    if (plan_.builtin_reducer) {
      DecodedGroups groups(plan_, input);
      return FoldNumbers(plan_.traits.combiner(), {&plan_.separator, 1}, groups,
                         out);
    }
    OutputCopier copier(format(), out);
    return RunOnGroups("reducer", *reducer_, input, copier);
  }

  absl::Status Partition(std::span<const Pair> pairs, uint32_t partitions,
                         uint32_t* out) override {
    for (const Pair& pair : pairs) {
      *out++ = Hash(LeadingFields(DecodeKey(plan_.order, KeyOf(pair)),
                                  plan_.separator, plan_.partition_fields)) %
               partitions;
    }
    return absl::OkStatus();
  }

 private:
  const InputFormat& format() const { return context_->spec.input_format(); }

  absl::Status Prepare(std::string_view role, const std::string& text,
                       std::optional<ShellCommand>& command) const {
    if (command) return absl::OkStatus();
    absl::StatusOr<ShellCommand> prepared =
        ShellCommand::Prepare(text, context_->spec, TaskVariables(*context_));
    MR_RETURN_IF_ERROR(
        WithContext(prepared.status(),
                    fmt::format("the {} {} cannot run", role, Quoted(text))));
    command = *std::move(prepared);
    return absl::OkStatus();
  }

  std::string DescribeTaskInput() const {
    const Task& task = context_->task;
    if (task.records().split().pieces().empty()) {
      return fmt::format("partition {}", task.index());
    }
    const auto& pieces = task.records().split().pieces();
    if (pieces.size() == 1) return pieces[0].name();
    return fmt::format("{} to {}", pieces[0].name(), pieces.rbegin()->name());
  }

  // One mapper for each piece that has records, unless they are to share one.
  absl::Status RunMappers(ChunkSource& input, CommandOutput& out) {
    const ChildProcess::Variables variables = TaskVariables(*context_);
    // A table's header must come first in its mapper's input.
    const auto may_share = [&](const Chunk& chunk) {
      return commands_.share_mapper() && chunk.header.empty() &&
             !IsTableName(View(chunk.file));
    };
    MR_ASSIGN_OR_RETURN(const Chunk* chunk, input.Next());
    while (chunk != nullptr) {
      const uint32_t piece = chunk->piece;
      const bool shared = may_share(*chunk);
      CommandRun mapper(
          commands_,
          {"mapper", *mapper_,
           shared ? DescribeTaskInput() : std::string(View(chunk->file)),
           shared ? variables : WithInputVariables(variables, *chunk)},
          *context_, out);
      if (!commands_.mapper_is_implied())
        MR_RETURN_IF_ERROR(mapper.Write(chunk->header));
      while (chunk != nullptr &&
             (chunk->piece == piece || (shared && may_share(*chunk)))) {
        MR_RETURN_IF_ERROR(mapper.Write(View(chunk->text)));
        MR_ASSIGN_OR_RETURN(chunk, input.Next());
      }
      MR_RETURN_IF_ERROR(mapper.Finish());
    }
    return absl::OkStatus();
  }

  absl::Status RunOnGroups(std::string_view role, const ShellCommand& command,
                           GroupSource& input, CommandOutput& out) {
    CommandRun run(
        commands_,
        {role, command, DescribeTaskInput(), TaskVariables(*context_)},
        *context_, out);
    DecodedGroups groups(plan_, input);
    MR_RETURN_IF_ERROR(WriteLines(groups, plan_, run));
    return run.Finish();
  }

  const Commands commands_;
  const CommandPlan plan_;
  ProgramIdentity identity_;
  TaskContext* context_ = nullptr;
  std::optional<ShellCommand> mapper_;
  std::optional<ShellCommand> combiner_;
  std::optional<ShellCommand> reducer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Program>> MakeCommandProgram(
    const Commands& commands) {
  MR_ASSIGN_OR_RETURN(CommandPlan plan, PlanCommands(commands));
  return std::make_unique<CommandProgram>(commands, std::move(plan));
}

}  // namespace millrace
