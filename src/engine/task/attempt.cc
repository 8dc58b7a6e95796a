#include "engine/task/attempt.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/collect/collector.h"
#include "engine/sort/external_sorter.h"
#include "engine/sort/grouper.h"
#include "engine/sort/sampler.h"
#include "engine/task/group_sorter.h"
#include "engine/task/partitioner.h"
#include "records/format/format.h"
#include "records/format/split_reader.h"
#include "records/output/result_writer.h"
#include "records/rows/column_survey.h"
#include "store/atomic_file.h"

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

// A sample need not be whole, and the map will meet the same fault.
class Forgiving : public ChunkSource {
 public:
  explicit Forgiving(ChunkSource& source) : source_(source) {}
  absl::StatusOr<const Chunk*> Next() override { return source_.Next(); }
  absl::Status OnFault(absl::Status /*fault*/) override {
    return absl::OkStatus();
  }

 private:
  ChunkSource& source_;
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
  if (IsSetUp(task_)) return absl::OkStatus();
  if (task_.has_records()) {
    const Traits& traits =
        program_ != nullptr ? program_->traits() : Traits::default_instance();
    ChunkSource* records = &OpenRecords(traits);
    if (task_.sink().sample().of_columns()) {
      return SurveyColumns(*records, traits.inputs() > 0,
                           *success_.mutable_columns());
    }
    if (traits.takes_rows()) {
      records = &rows_.emplace(*records, context_.spec, task_, context_.wanted,
                               traits);
    }
    input_.emplace(context_.spec, task_, *records, traits.maps_whole_chunks());
    MR_RETURN_IF_ERROR(RunIntoSink(memory));
    if (rows_ && !task_.sink().has_sample()) rows_->AddSightings(success_);
    stats().set_records_in(input_->records());
    stats().set_bytes_in(input_->bytes());
    // Explain says what the faults were.
    return input_->passed().empty() ? absl::OkStatus() : absl::AbortedError("");
  }
  groups_ = ends_.groups;
  if (groups_ != nullptr) return RunIntoSink({});
  MR_RETURN_IF_ERROR(SortPairs(memory));
  MR_RETURN_IF_ERROR(RunIntoSink({}));
  stats().set_records_in(sorter_->pairs_read());
  stats().set_bytes_spilled(sorter_->bytes_spilled());
  return absl::OkStatus();
}

ChunkSource& Attempt::OpenRecords(const Traits& traits) {
  if (ends_.records != nullptr) return *ends_.records;
  const StepSpec& spec = context_.spec;
  const Split& split = task_.records().split();
  const uint32_t keys = task_.sink().sample().keys();
  const uint64_t sample_bytes =
      keys > 0 ? std::max(keys * kSampleBytesPerKey, kSmallestSample) : 0;
  if (!split.pieces().empty() && split.pieces(0).has_handed()) {
    return handed_.emplace(
        context_, ends_.handed_dir, &room_, sample_bytes,
        sample_bytes > 0 ? kBatchPairs : RecordsInBatch(traits));
  }
  files_ = sample_bytes > 0 ? SampleSplit(spec, split, sample_bytes,
                                          context_.progress, &room_)
                            : ReadSplit(spec, split, context_.progress, &room_);
  return *files_;
}

absl::Status Attempt::SortPairs(Memory memory) {
  sorter_ = GroupSorter::Create(*program_, context_, memory, ends_.spill_dir,
                                ends_.pairs ? GroupSorter::Input::kFromMap
                                            : GroupSorter::Input::kMapOutput);
  groups_ = sorter_.get();
  return ends_.pairs ? ends_.pairs(*sorter_) : FetchInto(*sorter_);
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
  const uint32_t partition = task_.index();
  for (uint32_t map = 0; map < task_.partition().maps(); ++map) {
    decoder.Start(partition);
    absl::Status status = ends_.map_outputs->Fetch(map, partition, fetched);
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

absl::Status Attempt::ProduceText(ByteSink& out) {
  if (program_ == nullptr) return handed_->CopyTo(out);
  return input_ ? program_->MapToOutput(*input_, out)
                : program_->Reduce(*groups_, out);
}

absl::Status Attempt::ProducePairs(PairSink& out) {
  return input_ ? program_->Map(*input_, out)
                : program_->ReduceToPairs(*groups_, out);
}

absl::Status Attempt::MapAndCombine(Memory memory, PairSink& out) {
  if (program_->traits().combiner() != Traits::OWN_COMBINER) {
    return MapAndCollect(memory, out);
  }
  ExternalSorter sorter(context_, Carve(memory, memory.size() / 3),
                        ends_.spill_dir);
  MR_RETURN_IF_ERROR(MapAndCollect(memory, sorter));
  Grouper groups(sorter, PrefixRule(), context_.progress);
  MR_RETURN_IF_ERROR(program_->Combine(groups, out));
  stats().set_bytes_spilled(sorter.bytes_spilled());
  return absl::OkStatus();
}

absl::Status Attempt::MapAndCollect(Memory memory, PairSink& out) {
  const double all_bytes = 1 + EstimateRecordBytes(task_.records().split());
  std::function<double()> fraction_done;
  if (ends_.records == nullptr) {  // A stream's length is unknown.
    fraction_done = [&] { return input_->bytes() / all_bytes; };
  }
  const std::unique_ptr<Collector> collector =
      Collector::Create({*program_, memory, fraction_done}, out);
  uint64_t count = 0;
  PairsTo counted([&](std::span<const Pair> pairs) {
    count += pairs.size();
    return collector->Add(pairs);
  });
  MR_RETURN_IF_ERROR(program_->Map(*input_, counted));
  stats().set_records_out(count);
  return collector->Finish();
}

absl::Status Attempt::RunIntoSink(Memory memory) {
  if (ends_.text_sink != nullptr) return ProduceText(*ends_.text_sink);
  if (ends_.pair_sink != nullptr) {
    // Without a combiner, collecting would make lists, which only we can read.
    return ends_.combines &&
                   program_->traits().combiner() != Traits::NO_COMBINER
               ? MapAndCombine(memory, *ends_.pair_sink)
               : ProducePairs(*ends_.pair_sink);
  }
  switch (task_.sink().kind_case()) {
    case Sink::kSample:
      return Sample();
    case Sink::kPartitions:
      return WritePartitions(memory);
    case Sink::kHandover:
      return WriteHandover();
    default:
      return WriteResult();
  }
}

absl::Status Attempt::Sample() {
  Sampler sampler{PrefixRule(program_->traits().key_prefix())};
  Forgiving input(*input_);
  MR_RETURN_IF_ERROR(program_->Map(input, sampler));
  const double scale = (1.0 + EstimateRecordBytes(task_.records().split())) /
                       (1 + input_->bytes());
  sampler.Summarize(task_.sink().sample().keys(), std::max(scale, 1.0),
                    success_);
  return absl::OkStatus();
}

absl::Status Attempt::WritePartitions(Memory memory) {
  const Sink::Partitions& sink = task_.sink().partitions();
  MR_ASSIGN_OR_RETURN(AtomicFile output, AtomicFile::Create(ends_.output));
  BlockWriter blocks(
      output.file(), 0, sink.count(),
      Carve(memory, BlockWriter::MemoryWanted(sink.count(), memory.size() / 4)),
      context_.spec.compress_scratch());
  Partitioner partitioner(*program_, sink, blocks);
  MR_RETURN_IF_ERROR(MapAndCombine(memory, partitioner));
  MR_RETURN_IF_ERROR(blocks.Flush());
  MR_RETURN_IF_ERROR(
      WriteIndex(output.file(), blocks.offset(), blocks.extents()));
  stats().set_bytes_out(blocks.offset());
  success_.set_digest(blocks.digest());
  return output.Commit(Durability::kUnsynced);
}

absl::Status Attempt::WriteHandover() {
  MR_ASSIGN_OR_RETURN(AtomicFile output, AtomicFile::Create(ends_.output));
  HandoverWriter writer(output.file(), task_.sink().handover().part_bytes(),
                        context_.spec.compress_scratch());
  MR_RETURN_IF_ERROR(program_->traits().gives_pairs() ? ProducePairs(writer)
                                                      : ProduceText(writer));
  MR_RETURN_IF_ERROR(writer.Finish(success_));
  return output.Commit(ends_.durability);
}

absl::Status Attempt::WriteResult() {
  const StepSpec spec = AsWritten(context_.spec, !task_.columns().empty());
  MR_ASSIGN_OR_RETURN(const std::unique_ptr<ResultWriter> output,
                      ResultWriter::Create(spec, task_.index(), ends_.output));
  MR_RETURN_IF_ERROR(ProduceText(*output));
  return output->Commit(ends_.durability, success_);
}

TaskOutcome Attempt::Outcome(const absl::Status& status) const {
  TaskOutcome outcome;
  if (!status.ok()) {
    *outcome.mutable_failure() = Explain(status);
    return outcome;
  }
  Success& success = *outcome.mutable_success() = success_;
  if (task_.sink().has_sample() || IsSetUp(task_)) return outcome;
  if (context_.columns) *success.add_columns() = *context_.columns;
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
  const std::optional<uint32_t> lost =
      handed_ ? handed_->lost_piece() : lost_map_;
  failure.set_kind(lost ? Failure::LOST_INPUT : KindOf(status.code()));
  failure.set_lost_input(lost.value_or(0));
  failure.set_message(MessageOf(status).substr(0, kLongestMessage));
  failure.set_stderr_tail(context_.stderr_tail);
  if (program_ == nullptr) return failure;
  const bool refuses_record = failure.kind() == Failure::BAD_INPUT &&
                              program_->traits().maps_whole_chunks() &&
                              program_->MapsInStep();
  if (failure.kind() != Failure::FAULT && !refuses_record) return failure;
  if (input_) {
    failure.mutable_records()->Add(input_->passed().begin(),
                                   input_->passed().end());
  }
  if (status.message().empty() && !failure.records().empty()) {
    failure.set_message(failure.records(0).message());
  } else {
    BlameFault(*program_, input_ ? &*input_ : nullptr, failure);
  }
  return failure;
}

}  // namespace millrace
