#include "engine/task/attempt.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/atomic_file.h"
#include "engine/collect/collector.h"
#include "engine/sort/external_sorter.h"
#include "engine/sort/grouper.h"
#include "engine/sort/sampler.h"
#include "engine/task/group_sorter.h"
#include "engine/task/partitioner.h"
#include "records/format/format.h"
#include "records/format/split_reader.h"
#include "records/output/output_writer.h"
#include "text/scan.h"

namespace millrace {
namespace {

constexpr uint64_t kSampleBytesPerKey = 256;
constexpr uint64_t kSmallestSample = 128 << 10;
// These keep an outcome within one message.
constexpr size_t kMostWarnings = 20;
constexpr size_t kLongestMessage = 16 << 10;

// A function as a stream.
template <typename Function>
class PairsTo : public PairSink {
 public:
  explicit PairsTo(Function function) : function_(function) {}
  absl::Status Add(std::span<const Pair> pairs) override {
    return function_(pairs);
  }

 private:
  Function function_;
};

template <typename Function>
class BytesTo : public ByteSink {
 public:
  explicit BytesTo(Function function) : function_(function) {}
  absl::Status Write(std::string_view bytes) override {
    return function_(bytes);
  }

 private:
  Function function_;
};

Failure::Kind KindOf(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kAborted:
      return Failure::FAULT;
    case absl::StatusCode::kInvalidArgument:
      return Failure::BAD_INPUT;
    case absl::StatusCode::kCancelled:
      return Failure::CANCELLED;
    default:
      return Failure::IO_ERROR;
  }
}

}  // namespace

absl::Status Attempt::Run(Memory memory) {
  const Task& task = context_.task;
  if (task.phase() == PHASE_SAMPLE) return Sample();
  if (task.phase() == PHASE_REDUCE) return Reduce(memory);
  input_.emplace(
      context_.job, task,
      ReadSplit(context_.job, task.split(), context_.progress, &room_));
  MR_RETURN_IF_ERROR(task.partitions() == 0 ? MapToOutput()
                                            : MapToPartitions(memory));
  stats().set_records_in(input_->records());
  stats().set_bytes_in(input_->bytes());
  success_.mutable_skipped()->Add(input_->skipped().begin(),
                                  input_->skipped().end());
  return absl::OkStatus();
}

absl::Status Attempt::Sample() {
  const Task& task = context_.task;
  const uint64_t bytes =
      std::max(task.sample_keys() * kSampleBytesPerKey, kSmallestSample);
  input_.emplace(context_.job, task,
                 SampleSplit(context_.job, task.split(), bytes,
                             context_.progress, &room_));
  Sampler sampler{PrefixRule(program_.traits().key_prefix())};
  MR_RETURN_IF_ERROR(program_.Map(*input_, sampler));
  const double scale =
      (1.0 + EstimateRecordBytes(task.split())) / (1 + input_->bytes());
  sampler.Summarize(task.sample_keys(), std::max(scale, 1.0), success_);
  return absl::OkStatus();
}

absl::Status Attempt::MapToOutput() {
  return WriteOutput(
      [&](ByteSink& out) { return program_.MapToOutput(*input_, out); });
}

absl::Status Attempt::MapToPartitions(Memory memory) {
  const uint32_t partitions = context_.task.partitions();
  MR_ASSIGN_OR_RETURN(AtomicFile output, AtomicFile::Create(files_.output));
  BlockWriter blocks(
      output.file(), 0, partitions,
      Carve(memory, BlockWriter::MemoryWanted(partitions, memory.size() / 4)),
      context_.job.compress_scratch());
  Partitioner partitioner(program_, context_.task, blocks);
  MR_RETURN_IF_ERROR(program_.traits().combiner() == Traits::OWN_COMBINER
                         ? MapAndCombine(memory, partitioner)
                         : MapAndCollect(memory, partitioner));
  MR_RETURN_IF_ERROR(FinishMapOutput(output.file(), blocks, partitions));
  stats().set_bytes_out(blocks.offset());
  success_.set_digest(blocks.digest());
  return output.Commit(Durability::kUnsynced);
}

absl::Status Attempt::MapAndCollect(Memory memory, PairSink& out) {
  const double all_bytes = 1 + EstimateRecordBytes(context_.task.split());
  const auto fraction_done = [&] { return input_->bytes() / all_bytes; };
  const std::unique_ptr<Collector> collector = Collector::Create(
      {program_.traits().combiner(), memory, fraction_done}, out);
  uint64_t count = 0;
  PairsTo counted([&](std::span<const Pair> pairs) {
    count += pairs.size();
    return collector->Add(pairs);
  });
  MR_RETURN_IF_ERROR(program_.Map(*input_, counted));
  stats().set_records_out(count);
  return collector->Finish();
}

absl::Status Attempt::MapAndCombine(Memory memory, PairSink& out) {
  ExternalSorter sorter(context_, Carve(memory, memory.size() / 3),
                        files_.spill_dir);
  MR_RETURN_IF_ERROR(MapAndCollect(memory, sorter));
  Grouper groups(sorter, PrefixRule(), context_.progress);
  MR_RETURN_IF_ERROR(program_.Combine(groups, out));
  stats().set_bytes_spilled(sorter.bytes_spilled());
  return absl::OkStatus();
}

absl::Status Attempt::Reduce(Memory memory) {
  const std::unique_ptr<GroupSorter> shuffle =
      GroupSorter::Create(program_.traits(), context_, memory, files_.spill_dir,
                          GroupSorter::Input::kMapOutput);
  MR_RETURN_IF_ERROR(FetchInto(*shuffle));
  MR_RETURN_IF_ERROR(WriteOutput(
      [&](ByteSink& out) { return program_.Reduce(*shuffle, out); }));
  stats().set_records_in(shuffle->pairs_read());
  stats().set_bytes_spilled(shuffle->bytes_spilled());
  return absl::OkStatus();
}

absl::Status Attempt::FetchInto(PairSink& out) {
  absl::Status own_status;  // What goes wrong in `out` is no map's fault.
  PairsTo watched(
      [&](std::span<const Pair> pairs) { return own_status = out.Add(pairs); });
  BlockDecoder decoder(watched);
  BytesTo fetched([&](std::string_view bytes) {
    stats().set_bytes_in(stats().bytes_in() + bytes.size());
    MR_RETURN_IF_ERROR(context_.progress.Tick(bytes.size()));
    return decoder.Write(bytes);
  });
  const uint32_t partition = context_.task.index();
  for (uint32_t map = 0; map < context_.task.maps(); ++map) {
    decoder.Start(partition);
    absl::Status status = files_.map_outputs->Fetch(map, partition, fetched);
    MR_RETURN_IF_ERROR(own_status);
    if (status.ok()) status = decoder.Finish();
    if (status.ok()) continue;
    if (absl::IsCancelled(status)) return status;
    lost_map_ = map;
    return WithContext(status,
                       fmt::format("the output of map {} is lost", map));
  }
  return absl::OkStatus();
}

absl::Status Attempt::WriteOutput(
    const std::function<absl::Status(ByteSink&)>& write) {
  MR_ASSIGN_OR_RETURN(
      const std::unique_ptr<OutputWriter> output,
      OutputWriter::Create(files_.output, context_.job.output_codec()));
  BytesTo counted([&](std::string_view bytes) {
    stats().set_records_out(stats().records_out() + CountLines(bytes).newlines);
    stats().set_bytes_out(stats().bytes_out() + bytes.size());
    return output->Write(bytes);
  });
  MR_RETURN_IF_ERROR(write(counted));
  MR_RETURN_IF_ERROR(output->Commit(files_.durability));
  MR_ASSIGN_OR_RETURN(*success_.mutable_seal(), output->Seal());
  return absl::OkStatus();
}

TaskOutcome Attempt::Outcome(const absl::Status& status) const {
  TaskOutcome outcome;
  if (!status.ok()) {
    *outcome.mutable_failure() = Explain(status);
    return outcome;
  }
  Success& success = *outcome.mutable_success() = success_;
  if (context_.task.phase() == PHASE_SAMPLE) return outcome;
  for (const auto& [name, value] : context_.counters) {
    CounterValue& counter = *success.add_counters();
    counter.set_name(name);
    counter.set_value(value);
  }
  for (const std::string& warning : context_.warnings) {
    if (success.warnings_size() < int{kMostWarnings}) {
      success.add_warnings(warning);
    }
  }
  return outcome;
}

Failure Attempt::Explain(const absl::Status& status) const {
  Failure failure;
  failure.set_kind(lost_map_ ? Failure::LOST_MAP_OUTPUT
                             : KindOf(status.code()));
  failure.set_lost_map(lost_map_.value_or(0));
  failure.set_message(MessageOf(status).substr(0, kLongestMessage));
  failure.set_stderr_tail(context_.stderr_tail);
  if (failure.kind() == Failure::FAULT) {
    BlameFault(program_, input_ ? &*input_ : nullptr, failure);
  }
  return failure;
}

}  // namespace millrace
