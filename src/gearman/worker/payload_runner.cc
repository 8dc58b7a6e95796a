#include "gearman/worker/payload_runner.h"

#include "base/environment.h"
#include "engine/task/fit_step.h"
#include "engine/task/group_sorter.h"
#include "gearman/protocol/protocol.h"
#include "gearman/worker/sub_job_payload.h"
#include "program/plugin/plugin.h"
#include "records/format/split_reader.h"

namespace millrace::gearman {
namespace {

constexpr std::string_view kPayloadName = "payload";  // Its file name, to Map.

struct ResultSink : ByteSink {
  absl::Status Write(std::string_view bytes) override {
    MR_RETURN_IF_ERROR(CheckResultSize(result.size() + bytes.size()));
    result += bytes;
    return absl::OkStatus();
  }
  std::string result;
};

}  // namespace

absl::Status CheckResultSize(size_t bytes) {
  if (bytes <= kLargestPacket) return absl::OkStatus();
  return absl::AbortedError("the result does not fit in a packet");
}

absl::StatusOr<std::unique_ptr<PayloadRunner>> PayloadRunner::Create(
    const std::string& plugin, StepSpec spec, size_t memory) {
  MR_ASSIGN_OR_RETURN(std::unique_ptr<Program> program,
                      LoadPlugin(plugin, spec));
  const Traits& traits = program->traits();
  if (!traits.has_reduce()) {
    return absl::InvalidArgumentError(plugin + " has no Reduce");
  }
  if (traits.gives_rows()) {
    return absl::InvalidArgumentError(
        plugin + " writes a table, which cannot be made a key at a time");
  }
  if (traits.inputs() > 1) {
    return absl::InvalidArgumentError(
        plugin + " takes several inputs, and a Gearman job has one payload");
  }
  MR_RETURN_IF_ERROR(FitStep(program->identity(), spec));
  return std::unique_ptr<PayloadRunner>(
      new PayloadRunner(std::move(program), std::move(spec), memory));
}

PayloadRunner::PayloadRunner(std::unique_ptr<Program> program, StepSpec spec,
                             size_t memory)
    : program_(std::move(program)),
      spec_(std::move(spec)),
      map_task_(MapTaskFor(std::string(kPayloadName))),
      workspace_(memory),
      spill_dir_(TemporaryFolder()) {}

absl::StatusOr<std::string> PayloadRunner::Map(std::string_view payload,
                                               const GroupUser& use) {
  WindowRoom room = RoomForStream(workspace_);
  MR_ASSIGN_OR_RETURN(const Memory memory, workspace_.Get(room.bytes));
  const auto sorter =
      GroupSorter::Create(*program_, context_, memory, spill_dir_);
  const auto records =
      ReadBytes(spec_.input_format(), kPayloadName, payload, &room);
  // The protocol has no place for counters.
  MR_RETURN_IF_ERROR(
      RunLocalTask(runner_, spec_, *program_, map_task_,
                   {.records = records.get(), .pair_sink = sorter.get()})
          .status());
  return use(*sorter);
}

absl::StatusOr<std::string> PayloadRunner::Reduce(GroupSource& groups) {
  ResultSink sink;
  MR_RETURN_IF_ERROR(
      RunLocalTask(
          runner_, spec_, *program_, reduce_task_,
          {.spill_dir = spill_dir_, .groups = &groups, .text_sink = &sink})
          .status());
  return std::move(sink.result);
}

absl::StatusOr<std::string> PayloadRunner::ReduceLines(
    std::string_view payload) {
  SubJobReader groups(payload, PrefixRule(program_->traits().key_prefix()));
  return Reduce(groups);
}

}  // namespace millrace::gearman
