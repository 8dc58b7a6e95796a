#include "gearman/payload_runner.h"

#include <cstdlib>

#include "engine/local_shuffle.h"
#include "engine/map_input.h"
#include "gearman/protocol.h"
#include "gearman/sub_job_payload.h"
#include "program/plugin.h"
#include "records/split_reader.h"
#include "records/splits.h"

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

std::string SpillFolder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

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
  MR_ASSIGN_OR_RETURN(*job.mutable_input_format(),
                      FormatFor(traits, job.input_format()));
  return std::unique_ptr<PayloadRunner>(
      new PayloadRunner(std::move(program), std::move(job), memory));
}

PayloadRunner::PayloadRunner(std::unique_ptr<Program> program, JobSpec job,
                             size_t memory)
    : program_(std::move(program)),
      job_(std::move(job)),
      workspace_(memory),
      spill_dir_(SpillFolder()) {}

absl::Status PayloadRunner::RunTask(const std::function<absl::Status()>& body) {
  absl::Status status = program_->BeginTask(context_);
  if (status.ok()) status = body();
  if (absl::IsAborted(status)) {
    Failure failure;
    failure.set_message(MessageOf(status));
    BlameFault(*program_, nullptr, failure);
    status = absl::AbortedError(failure.message());
  }
  program_->EndTask();
  context_.counters.clear();  // The protocol has no place for them.
  return status;
}

absl::StatusOr<std::string> PayloadRunner::Map(std::string_view payload,
                                               const GroupUser& use) {
  MR_ASSIGN_OR_RETURN(const Memory memory, workspace_.Get());
  const auto shuffle =
      LocalShuffle::Create(program_->traits(), context_, memory, spill_dir_);
  MR_RETURN_IF_ERROR(RunTask([&] {
    return program_->Map(*ReadBytes(job_.input_format(), kPayloadName, payload),
                         *shuffle);
  }));
  return use(*shuffle);
}

absl::StatusOr<std::string> PayloadRunner::Reduce(GroupSource& groups) {
  ResultSink sink;
  MR_RETURN_IF_ERROR(RunTask([&] { return program_->Reduce(groups, sink); }));
  return std::move(sink.result);
}

absl::StatusOr<std::string> PayloadRunner::ReduceLines(
    std::string_view payload) {
  SubJobReader groups(payload, PrefixRule(program_->traits().key_prefix()));
  return Reduce(groups);
}

}  // namespace millrace::gearman
