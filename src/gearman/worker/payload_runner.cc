#include "gearman/worker/payload_runner.h"

#include "base/environment.h"
#include "engine/task/fit_job.h"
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
    const std::string& plugin, JobSpec job, size_t memory) {
  MR_ASSIGN_OR_RETURN(std::unique_ptr<Program> program, LoadPlugin(plugin));
  const Traits& traits = program->traits();
  if (!traits.has_reduce()) {
    return absl::InvalidArgumentError(plugin + " has no Reduce");
  }
  if (traits.inputs() > 1) {
    return absl::InvalidArgumentError(
        plugin + " takes several inputs, and a Gearman job has one payload");
  }
  MR_RETURN_IF_ERROR(FitJob(program->identity(), job));
  return std::unique_ptr<PayloadRunner>(
      new PayloadRunner(std::move(program), std::move(job), memory));
}

PayloadRunner::PayloadRunner(std::unique_ptr<Program> program, JobSpec job,
                             size_t memory)
    : program_(std::move(program)),
      job_(std::move(job)),
      task_(TaskForStream(std::string(kPayloadName))),
      workspace_(memory),
      spill_dir_(TemporaryFolder()) {}

absl::Status PayloadRunner::RunTask(const MapInput* input,
                                    const std::function<absl::Status()>& body) {
  absl::Status status = RunLocalTask(*program_, context_, input, body);
  context_.counters.clear();  // The protocol has no place for them.
  return status;
}

absl::StatusOr<std::string> PayloadRunner::Map(std::string_view payload,
                                               const GroupUser& use) {
  WindowRoom room = RoomForStream(workspace_);
  MR_ASSIGN_OR_RETURN(const Memory memory, workspace_.Get(room.bytes));
  const auto shuffle =
      GroupSorter::Create(program_->traits(), context_, memory, spill_dir_);
  MapInput input(job_, task_,
                 ReadBytes(job_.input_format(), kPayloadName, payload, &room));
  MR_RETURN_IF_ERROR(
      RunTask(&input, [&] { return program_->Map(input, *shuffle); }));
  return use(*shuffle);
}

absl::StatusOr<std::string> PayloadRunner::Reduce(GroupSource& groups) {
  ResultSink sink;
  MR_RETURN_IF_ERROR(
      RunTask(nullptr, [&] { return program_->Reduce(groups, sink); }));
  return std::move(sink.result);
}

absl::StatusOr<std::string> PayloadRunner::ReduceLines(
    std::string_view payload) {
  SubJobReader groups(payload, PrefixRule(program_->traits().key_prefix()));
  return Reduce(groups);
}

}  // namespace millrace::gearman
