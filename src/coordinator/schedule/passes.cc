#include "coordinator/schedule/passes.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "coordinator/schedule/fields.h"
#include "records/format/format.h"
#include "records/listing/splits.h"
#include "status/findings.h"
#include "store/places.h"

namespace millrace {
namespace {

uint32_t DefaultReducers(uint64_t input_bytes) {
  constexpr uint64_t kBytesForEach = 64 << 20;
  const uint64_t wanted = input_bytes / kBytesForEach;
  if (wanted <= kFewestReducers) return kFewestReducers;
  // Reduces are of one size, so a last wave that is not full idles workers.
  return std::min<uint64_t>((wanted + 7) / 8 * 8, 1000);
}

// In sorted input a split that is not sampled is a gap in what we know of the
// keys, so each partition gets several sampled splits.
void PlanSamples(uint64_t splits, uint32_t reducers, Stage& stage) {
  const uint64_t tasks =
      std::min<uint64_t>(splits, std::max(64U, 8 * reducers));
  const uint64_t keys = std::max(10'000U, 100 * reducers);
  for (uint64_t i = 0; i < tasks; ++i) {
    stage.mutable_splits()->add_sampled((2 * i + 1) * splits / (2 * tasks));
  }
  stage.mutable_sink()->mutable_sample()->set_keys(
      std::min<uint64_t>((keys + tasks - 1) / tasks, 10'000));
}

bool ReadsLastRound(const Plan& plan, const Pass& pass) {
  return pass.round() > 1 &&
         pass.step() == plan.steps(pass.step()).loop().first_step();
}

// A piece for each whole file of `inputs`, named as in an output folder.
std::vector<Piece> HandedFiles(const Plan& plan, const Pass& pass,
                               const std::vector<StepOutput>& inputs) {
  const std::vector<uint32_t> steps = StepsReadBy(plan, pass);
  std::vector<Piece> pieces;
  for (uint32_t input = 0; input < inputs.size(); ++input) {
    const StepPlan& writer = plan.steps(steps[input]);
    const std::vector<HandedFile>& files = inputs[input].files;
    for (uint32_t index = 0; index < files.size(); ++index) {
      const auto& ends = files[index].byte_ends();
      Piece& piece = pieces.emplace_back();
      piece.set_name(fmt::format("step-{}/{}{}", writer.number(),
                                 OutputName(index, files.size()),
                                 RowExtension(writer.spec())));
      piece.set_length(ends.empty() ? 0 : *ends.rbegin());
      piece.mutable_stamp()->set_size(piece.length());
      piece.set_input(input);
      Handed& handed = *piece.mutable_handed();
      handed.set_stage(inputs[input].stage);
      handed.set_index(index);
      handed.set_holds_pairs(writer.program().traits().gives_pairs());
      if (writer.spec().has_rows())
        *handed.mutable_rows() = writer.spec().rows();
      handed.set_is_decoded(!plan.steps(pass.step()).splits().empty() ||
                            ReadsLastRound(plan, pass));
    }
  }
  return pieces;
}

// Cuts and packs the files as if they were in a folder, but only between parts.
absl::StatusOr<std::vector<Split>> SplitHanded(
    const StepPlan& step, const std::vector<StepOutput>& inputs,
    std::vector<Piece> files) {
  const InputFormat& format = step.spec().input_format();
  if (format.records() != InputFormat::WHOLE_FILE) {
    std::erase_if(files, [](const Piece& file) { return file.length() == 0; });
  }
  const auto file_of = [&](const Piece& piece) -> const HandedFile& {
    return inputs[piece.input()].files[piece.handed().index()];
  };
  const auto find_cuts = [&](const Piece& piece, uint64_t count) {
    std::vector<uint64_t> starts = {0};
    const HandedFile& file = file_of(piece);
    if (!file.can_cut() || !EachLineStandsAlone(format, piece.name()))
      return starts;
    for (const uint64_t end : file.byte_ends()) {
      if (end < piece.length() &&
          end >= piece.length() / count * starts.size()) {
        starts.push_back(end);
      }
    }
    return starts;
  };
  MR_ASSIGN_OR_RETURN(
      std::vector<Split> splits,
      CutAndPack(std::move(files), step.program().traits(), format,
                 step.split_bytes(), step.wanted_splits(), find_cuts));
  for (Split& split : splits) {
    for (Piece& piece : *split.mutable_pieces()) {
      const HandedFile& file = file_of(piece);
      const auto& ends = file.byte_ends();
      const int first =
          std::upper_bound(ends.begin(), ends.end(), piece.offset()) -
          ends.begin();
      Handed& handed = *piece.mutable_handed();
      handed.set_first_part(first);
      handed.set_records_before(first > 0 ? file.record_ends(first - 1) : 0);
    }
  }
  return splits;
}

// Under a counter, a round is known to be the last only when it is over.
Sink LastSink(const Plan& plan, const Pass& pass) {
  constexpr uint64_t kLargestPart = 1 << 20;
  const StepPlan& step = plan.steps(pass.step());
  const bool may_repeat =
      step.has_loop() && (!step.loop().counter().empty() ||
                          pass.round() < step.loop().max_rounds());
  Sink sink;
  if (pass.step() + 1 == static_cast<uint32_t>(plan.steps_size()) &&
      !may_repeat) {
    sink.mutable_result();
  } else {
    sink.mutable_handover()->set_part_bytes(
        step.split_bytes() > 0 ? std::min(step.split_bytes(), kLargestPart)
                               : kLargestPart);
  }
  return sink;
}

}  // namespace

absl::StatusOr<Pass> PassAfter(const Plan& plan, const Pass& last,
                               int64_t counter) {
  const StepPlan& step = plan.steps(last.step());
  const Loop& loop = step.loop();
  Pass next;
  next.set_first_stage(last.first_stage() + last.stages_size());
  next.set_step(last.step() + 1);
  next.set_round(last.round());
  if (step.has_loop() && last.step() < loop.last_step()) return next;

  if (step.has_loop() && last.round() < loop.max_rounds() &&
      (loop.counter().empty() || counter != 0)) {
    next.set_step(loop.first_step());
    next.set_round(last.round() + 1);
  } else if (!loop.counter().empty() && counter != 0) {
    const absl::Status error = OutOfRounds(loop, counter);
    return absl::Status(error.code(), PassPrefix(plan, last) +
                                          MessageOf(error) +
                                          "; raise it when you resume");
  } else if (next.step() == static_cast<uint32_t>(plan.steps_size())) {
    next.set_step(last.step());
    next.set_copies(true);
  } else {
    next.set_round(1);
  }
  return next;
}

absl::Status OutOfRounds(const Loop& loop, int64_t counter) {
  return absl::FailedPreconditionError(fmt::format(
      "the counter {} is still {}, and --max-rounds allows {} rounds",
      loop.counter(), counter, loop.max_rounds()));
}

absl::StatusOr<std::string> DoubtCounter(const StepPlan& step,
                                         const Counters& counted) {
  const std::string& wanted = step.loop().counter();
  if (wanted.empty() || counted.contains(wanted) ||
      !step.program().traits().repeat_while().empty()) {
    return "";
  }
  const std::string ending =
      "." + absl::StrReplaceAll(absl::AsciiStrToLower(wanted), {{",", "."}});
  for (const auto& [name, value] : counted) {
    if (!absl::AsciiStrToLower("." + name).ends_with(ending)) continue;
    return absl::InvalidArgumentError(fmt::format(
        "--repeat-while {}: the counter's name is {}", wanted, name));
  }
  return fmt::format("nothing was counted as {}, so this is the only round",
                     wanted);
}

std::vector<uint32_t> StepsReadBy(const Plan& plan, const Pass& pass) {
  if (pass.copies()) return {pass.step()};
  const StepPlan& step = plan.steps(pass.step());
  std::vector<uint32_t> steps(step.reads().begin(), step.reads().end());
  if (ReadsLastRound(plan, pass)) {
    steps.resize(std::max<size_t>(steps.size(), 1));
    steps[0] = step.loop().last_step();
  }
  return steps;
}

bool IsStillRead(const Plan& plan, const Pass& pass, uint32_t step) {
  const auto reads_it = [&](const Pass& reader) {
    return std::ranges::count(StepsReadBy(plan, reader), step) > 0;
  };
  const StepPlan& current = plan.steps(pass.step());
  Pass later;
  for (int i = current.has_loop() ? current.loop().first_step() : pass.step();
       i < plan.steps_size(); ++i) {
    later.set_step(i);
    later.set_round(std::cmp_greater(i, pass.step()) ? 1 : pass.round() + 1);
    if (reads_it(later)) return true;
  }
  return reads_it(pass);
}

bool StartsRound(const Plan& plan, const Pass& pass) {
  const StepPlan& step = plan.steps(pass.step());
  return !pass.copies() &&
         (!step.has_loop() || step.loop().first_step() == pass.step());
}

bool StartsProgram(const Plan& plan, const Pass& pass) {
  const StepPlan& step = plan.steps(pass.step());
  const bool repeats_alone =
      step.has_loop() && step.loop().last_step() == pass.step();
  return step.spec().program().part() == 0 &&
         (pass.round() == 1 || !repeats_alone);
}

absl::Status PlanStages(const Plan& plan, const std::vector<StepOutput>& inputs,
                        Pass& pass) {
  const StepPlan& step = plan.steps(pass.step());
  std::vector<Piece> files = HandedFiles(plan, pass, inputs);
  Stage maps;
  Stage::Splits& splits = *maps.mutable_splits();
  if (pass.copies()) {
    for (Piece& file : files)
      *splits.add_handed()->add_pieces() = std::move(file);
    maps.mutable_sink()->mutable_result();
    *pass.add_stages() = std::move(maps);
    return absl::OkStatus();
  }

  if (pass.first_stage() == 0 && plan.steps_size() > 1) {
    pass.add_stages()->set_set_ups(plan.steps_size() - 1);
  }
  if (!inputs.empty()) {
    MR_ASSIGN_OR_RETURN(std::vector<Split> handed,
                        SplitHanded(step, inputs, std::move(files)));
    for (Split& split : handed) *splits.add_handed() = std::move(split);
  }
  // The first step's files are its first input, which later rounds replace.
  splits.set_with_own(inputs.empty() || !step.reads().empty());
  const Traits& traits = step.program().traits();
  if (NeedsSurvey(traits, step.spec())) {
    (*pass.add_stages() = maps)
        .mutable_sink()
        ->mutable_sample()
        ->set_of_columns(true);
  }
  if (!traits.has_reduce()) {
    *maps.mutable_sink() = LastSink(plan, pass);
    *pass.add_stages() = std::move(maps);
    return absl::OkStatus();
  }

  uint64_t count = 0;
  uint64_t bytes = 0;
  const auto add = [&](const Split& split) {
    ++count;
    bytes += EstimateRecordBytes(split);
  };
  std::ranges::for_each(splits.handed(), add);
  if (splits.with_own()) std::ranges::for_each(step.splits(), add);
  const uint32_t reducers = step.reducers() > 0 ? step.reducers()
                            : traits.default_reducers() > 0
                                ? traits.default_reducers()
                                : DefaultReducers(bytes);
  if (traits.total_order() && reducers > 1) {
    PlanSamples(count, reducers, *pass.add_stages() = maps);
    maps.set_bounds_from(pass.first_stage() + pass.stages_size() - 1);
  }
  maps.mutable_sink()->mutable_partitions()->set_count(reducers);
  *pass.add_stages() = std::move(maps);

  Stage reduces;
  reduces.set_partitions_of(pass.first_stage() + pass.stages_size() - 1);
  *reduces.mutable_sink() = LastSink(plan, pass);
  *pass.add_stages() = std::move(reduces);
  return absl::OkStatus();
}

JobSnapshot::Step DescribeStep(const Plan& plan, uint32_t step) {
  const StepPlan& it = plan.steps(step);
  const bool is_plain = plan.steps_size() == 1 && !it.has_loop();
  return {is_plain ? "" : it.number(), it.program().name(), it.has_loop()};
}

std::string PassPrefix(const Plan& plan, const Pass& pass) {
  return StepPrefix(DescribeStep(plan, pass.step()), pass.round());
}

}  // namespace millrace
