#include "tools/sequential_job.h"

#include <fmt/format.h>

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/environment.h"
#include "base/log.h"
#include "base/status.h"
#include "coordinator/schedule/fields.h"
#include "coordinator/schedule/passes.h"
#include "coordinator/schedule/stage_table.h"
#include "engine/task/local_task.h"
#include "millrace/decimal.h"
#include "program/builtin_reducer.h"
#include "records/format/format.h"
#include "records/format/split_reader.h"
#include "status/findings.h"
#include "text/fields.h"

namespace millrace {
namespace {

std::string TextOf(const Pair& pair) {
  return IsNumber(pair) ? std::to_string(pair.number)
                        : std::string(ValueOf(pair));
}

// Every value of every key, given back in key order, one at a time.
class ValuesByKey : public PairSink, public GroupSource {
 public:
  explicit ValuesByKey(const Traits& traits) : traits_(traits) {}

  absl::Status Add(std::span<const Pair> pairs) override {
    for (const Pair& pair : pairs) {
      values_[std::string(KeyOf(pair))].push_back(TextOf(pair));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Groups> Next() override {
    if (!values_.empty() && next_value_ == values_.begin()->second.size()) {
      values_.erase(values_.begin());
      next_value_ = 0;
    }
    if (values_.empty()) return Groups{};
    const auto& [key, values] = *values_.begin();
    const std::string& value = values[next_value_++];
    bytes_.assign(key).append(value).append(MR_PADDING, '\0');
    pair_.key = bytes_.data();
    pair_.key_size = key.size();
    pair_.value = bytes_.data() + key.size();
    pair_.value_size = value.size();
    // Built-in reducers take integers as such.
    if (const auto integer = ParseInteger(value);
        integer && IsBuiltIn(traits_.combiner()) && !traits_.mixed_values()) {
      pair_.number = *integer;
      pair_.value_size = MR_NUMBER;
    }
    starts_ = group_ != GroupOf(key);
    group_ = GroupOf(key);
    return Groups{&pair_, &starts_, 1};
  }

 private:
  std::string GroupOf(const std::string& key) const {
    const KeyPrefix& prefix = traits_.key_prefix();
    if (prefix.fields() > 0) {
      return std::string(
          LeadingFields(key, prefix.separator(), prefix.fields()));
    }
    return prefix.bytes() > 0 ? key.substr(0, prefix.bytes()) : key;
  }

  const Traits& traits_;
  std::map<std::string, std::vector<std::string>> values_;
  size_t next_value_ = 0;
  std::optional<std::string> group_;
  std::string bytes_;
  Pair pair_ = {};
  uint8_t starts_ = 0;
};

// What a step leaves for later ones: one file's text, or pairs.
struct Handover : TextSink, PairSink {
  absl::Status Add(std::span<const Pair> more) override {
    for (const Pair& pair : more) pairs.emplace_back(KeyOf(pair), TextOf(pair));
    return absl::OkStatus();
  }

  std::string name;
  bool holds_pairs = false;
  RowFormat rows;
  std::vector<std::pair<std::string, std::string>> pairs;
};

class HandedPairs : public ChunkSource {
 public:
  explicit HandedPairs(const Handover& from) : from_(from) {}

  absl::StatusOr<const Chunk*> Next() override {
    chunk_.first_record += chunk_.records;
    if (chunk_.first_record == from_.pairs.size()) return nullptr;
    const auto& [key, value] = from_.pairs[chunk_.first_record];
    bytes_.assign(key).append(value).append(MR_PADDING, '\0');
    pair_ = {.key = bytes_.data(),
             .value = bytes_.data() + key.size(),
             .key_size = static_cast<uint32_t>(key.size()),
             .value_size = static_cast<uint32_t>(value.size())};
    chunk_.text = {bytes_.data(), key.size() + value.size()};
    chunk_.pairs = &pair_;
    chunk_.records = chunk_.pair_count = 1;
    return &chunk_;
  }

 private:
  const Handover& from_;
  std::string bytes_;
  Pair pair_ = {};
  Chunk chunk_ = {};
};

// The outputs of earlier steps, and then a step's own files, as one split.
class StepInput : public ChunkSource {
 public:
  StepInput(const StepPlan& step, std::vector<const Handover*> earlier,
            bool is_again)
      : earlier_(std::move(earlier)) {
    for (const Handover* from : earlier_) {
      Piece& piece = *split.add_pieces();
      piece.set_name(from->name);
      piece.mutable_handed()->set_holds_pairs(from->holds_pairs);
    }
    if (!is_again || !step.reads().empty()) {
      for (const Split& own : step.splits()) files_.MergeFrom(own);
    }
    split.MergeFrom(files_);
    for (const Handover* step_before : earlier_) {
      const Handover& from = *step_before;
      Handed handed;
      handed.set_is_decoded(is_again || !step.splits().empty());
      *handed.mutable_rows() = from.rows;
      const InputFormat& format = formats_.emplace_back(
          FormatOfHanded(step.spec().input_format(), handed));
      sources_.push_back(from.holds_pairs
                             ? std::make_unique<HandedPairs>(from)
                             : ReadBytes(format, from.name, from.text));
    }
    sources_.push_back(ReadSplit(step.spec(), files_, unwatched_));
  }

  absl::StatusOr<const Chunk*> Next() override {
    for (; current_ < sources_.size(); ++current_) {
      MR_ASSIGN_OR_RETURN(const Chunk* next, sources_[current_]->Next());
      if (next == nullptr) continue;
      chunk_ = *next;
      chunk_.piece += current_;
      if (current_ < earlier_.size()) chunk_.input = current_;
      return &chunk_;
    }
    return nullptr;
  }

  Split split;  // Names all the pieces, for messages.

 private:
  const std::vector<const Handover*> earlier_;
  std::deque<InputFormat> formats_;  // Of those.
  Split files_;
  Progress unwatched_;
  std::vector<std::unique_ptr<ChunkSource>> sources_;
  size_t current_ = 0;
  Chunk chunk_ = {};
};

class SequentialJob {
 public:
  SequentialJob(const Plan& plan, const std::vector<Program*>& programs)
      : plan_(plan), programs_(programs), outputs_(programs.size()) {}

  absl::Status Run(ByteSink& out) {
    for (uint32_t step = 1; step < programs_.size(); ++step) {
      MR_RETURN_IF_ERROR(RunTask(step, Task(), {}).status());
    }
    for (uint32_t step = 0; step < programs_.size(); ++step) {
      const StepPlan& it = plan_.steps(step);
      if (it.has_loop()) {
        MR_RETURN_IF_ERROR(RunLoop(it.loop()));
        step = it.loop().last_step();
      } else {
        StartRound(1);
        MR_RETURN_IF_ERROR(
            RunStep(step, step + 1 == programs_.size() ? &out : nullptr));
      }
    }
    for (const auto& [name, value] : counters_) {
      if (!IsShownCounter(name)) continue;
      LogInfo(fmt::format("counter {}: {}", name, static_cast<int64_t>(value)));
    }
    return out.Write(outputs_.back().text);
  }

 private:
  absl::Status RunLoop(const Loop& loop) {
    for (uint32_t round = 1; round <= loop.max_rounds(); ++round) {
      StartRound(round);
      for (uint32_t step = loop.first_step(); step <= loop.last_step();
           ++step) {
        MR_RETURN_IF_ERROR(RunStep(step, nullptr));
      }
      const auto doubt =
          DoubtCounter(plan_.steps(loop.last_step()), this_round_);
      if (!doubt.ok()) return InStep(loop.last_step(), doubt.status());
      if (!doubt->empty()) LogWarning(*doubt);
      if (!loop.counter().empty() && this_round_[loop.counter()] == 0) {
        return absl::OkStatus();
      }
    }
    if (loop.counter().empty()) return absl::OkStatus();
    return InStep(loop.last_step(),
                  OutOfRounds(loop, this_round_[loop.counter()]));
  }

  void StartRound(uint32_t number) {
    round_.set_number(number);
    if (number == 1) this_round_.clear();
    CopyCounters(this_round_, *round_.mutable_last_counters());
    for (auto& [name, value] : this_round_) value = 0;
  }

  // Writes to `result`, or else to the step's handover.
  absl::Status RunStep(uint32_t index, ByteSink* result) {
    const StepPlan& step = plan_.steps(index);
    const Traits& traits = step.program().traits();
    const bool is_again =
        round_.number() > 1 && index == step.loop().first_step();
    std::vector<const Handover*> earlier;
    for (const uint32_t read : step.reads()) earlier.push_back(&outputs_[read]);
    if (is_again) {
      earlier.resize(std::max<size_t>(earlier.size(), 1));
      earlier[0] = &outputs_[step.loop().last_step()];
    }
    StepInput input(step, earlier, is_again);
    Pass pass;
    pass.set_step(index);
    pass.set_round(round_.number());
    if (StartsProgram(plan_, pass)) of_program_.clear();
    CopyCounters(of_program_, *round_.mutable_counters_so_far());

    Handover output;
    output.name = fmt::format("step-{}/mr-out-0{}", step.number(),
                              RowExtension(step.spec()));
    output.holds_pairs = traits.gives_pairs();
    output.rows = step.spec().rows();
    TaskEnds last = {.pair_sink = &output};
    if (!traits.gives_pairs())
      last.text_sink = result != nullptr ? result : &output;

    Task task;
    task.set_step(index);
    *task.mutable_round() = round_;
    *task.mutable_records()->mutable_split() = input.split;
    task.mutable_records()->set_narrow(!step.spec().program().has_commands());
    if (NeedsSurvey(traits, step.spec())) {
      StepInput surveyed(step, earlier, is_again);
      Task survey = task;
      survey.mutable_sink()->mutable_sample()->set_of_columns(true);
      MR_ASSIGN_OR_RETURN(const Success found,
                          RunTask(index, survey, {.records = &surveyed}));
      columns_ = found.columns();
    } else if (step.spec().program().part() == 0) {
      columns_.Clear();
    }
    *task.mutable_columns() = columns_;
    ValuesByKey values(traits);
    if (traits.has_reduce()) {
      MR_ASSIGN_OR_RETURN(
          const Success mapped,
          RunTask(index, task, {.records = &input, .pair_sink = &values}));
      task.mutable_partition();
      *task.mutable_round()->mutable_map_counters() = mapped.counters();
      last.groups = &values;
    } else {
      last.records = &input;
    }
    MR_RETURN_IF_ERROR(RunTask(index, task, last).status());
    outputs_[index] = std::move(output);
    return absl::OkStatus();
  }

  absl::StatusOr<Success> RunTask(uint32_t step, const Task& task,
                                  TaskEnds ends) {
    ends.spill_dir = TemporaryFolder();
    absl::StatusOr<Success> success = RunLocalTask(
        runner_, plan_.steps(step).spec(), *programs_[step], task, ends,
        StepPrefix(DescribeStep(plan_, step), std::max(round_.number(), 1U)));
    MR_RETURN_IF_ERROR(success.status());
    FieldTally fields;
    MR_RETURN_IF_ERROR(fields.Add(*success));
    if (const absl::Status found = fields.Check(); !found.ok())
      return InStep(step, found);
    for (const std::string& warning : success->warnings()) LogWarning(warning);
    for (const CounterValue& counter : success->counters()) {
      counters_[counter.name()] += counter.value();
      of_program_[counter.name()] += counter.value();
      this_round_[counter.name()] += counter.value();
    }
    return success;
  }

  absl::Status InStep(uint32_t step, const absl::Status& error) const {
    return {error.code(),
            StepPrefix(DescribeStep(plan_, step), round_.number()) +
                MessageOf(error)};
  }

  const Plan& plan_;
  const std::vector<Program*>& programs_;
  std::vector<Handover> outputs_;
  TaskRunner runner_{Workspace::kSmallest};
  Round round_;
  ColumnsByInput columns_;  // Of the input of the plugin that is running.
  Counters counters_;
  Counters of_program_;
  Counters this_round_;
};

}  // namespace

absl::Status RunSequentially(const Plan& plan,
                             const std::vector<Program*>& programs,
                             ByteSink& out) {
  return SequentialJob(plan, programs).Run(out);
}

}  // namespace millrace
