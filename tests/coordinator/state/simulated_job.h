// A made-up job of chains, joins and loops, and what its tasks compute.
//
// A task's output is only a number, its version, which stands for the task, for
// all that it read, and for chance if the job is not deterministic. So from the
// result one can tell every attempt that went into it.

#ifndef MILLRACE_TESTS_COORDINATOR_STATE_SIMULATED_JOB_H_
#define MILLRACE_TESTS_COORDINATOR_STATE_SIMULATED_JOB_H_

#include <fmt/format.h>

#include <map>
#include <random>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "coordinator/schedule/passes.h"
#include "coordinator/schedule/plans.h"

namespace millrace {

class SimulatedJob {
 public:
  // `bytes` of the file that holds `version`.
  struct Reading {
    uint64_t version;
    uint64_t bytes;
  };

  explicit SimulatedJob(std::mt19937_64& random) : random_(random) {
    const auto reducers = [&] { return static_cast<uint32_t>(Below(4)); };
    Plan made = PlanOf(std::vector<uint64_t>(1 + Below(4), 100), reducers(),
                       Below(3) == 0);
    for (uint64_t more = Below(4); more > 0; --more) {
      const int earlier = made.steps_size() - 1;
      StepPlan& step = AddStep(made, reducers(), Below(4) == 0);
      if (earlier > 0 && Below(2) == 0) step.add_reads(Below(earlier));
      has_join |= step.reads_size() > 1;
      if (Below(5) == 0) step.add_splits()->add_pieces()->set_length(100);
    }
    for (StepPlan& step : *made.mutable_steps()) {
      step.set_split_bytes(2 * kPartBytes);
      Traits& traits = *step.mutable_program()->mutable_traits();
      traits.set_takes_rows(Below(4) == 0);
      traits.set_column_need(Traits::ALL_COLUMNS);
    }
    for (int first = 0; first < made.steps_size(); ++first) {
      if (Below(3) > 0) continue;
      const int last = first + Below(std::min(2, made.steps_size() - first));
      AddLoop(made, first, last, Below(3) > 0 ? "more" : "",
              1 + Below(kMostRounds));
      if (!made.steps(first).loop().counter().empty()) {
        AddLoop(made, first, last, "more", kMostRounds);
      }
      first = last;
    }
    plan = std::make_shared<const Plan>(std::move(made));
    is_deterministic_ = Below(2) == 0;
    has_bad_record = Below(3) == 0;
  }

  // As the scheduler's messages have it.
  std::string NameOf(const Task& task) const {
    Pass pass;
    pass.set_step(task.has_step() ? task.step() : plan->steps_size() - 1);
    pass.set_round(task.round().number());
    if (!task.has_records() && !task.has_partition()) {
      return fmt::format("step {} (p): its set-up", task.step() + 1);
    }
    const char* phase = task.has_partition()       ? "reduce"
                        : !task.has_step()         ? "copy"
                        : task.sink().has_sample() ? "sample"
                                                   : "map";
    return fmt::format("{}{} task {}", PassPrefix(*plan, pass), phase,
                       task.index());
  }

  bool ReadsBadRecord(const Task& task) const {
    return has_bad_record && task.has_step() && task.step() == 0 &&
           task.index() == 0 && task.round().number() == 1 &&
           task.has_records() && !task.sink().has_sample();
  }

  // The digest of the result is its version.
  Success Compute(const Task& task, const std::vector<Reading>& inputs) {
    Output output = {NameOf(task), task, inputs};
    std::string all = output.name + task.sink().SerializeAsString();
    for (const Reading& input : inputs)
      all += fmt::format(" {} {}", input.version, input.bytes);
    const uint64_t version =
        std::hash<std::string>()(all) + (is_deterministic_ ? 0 : Below(2));

    Success success;
    success.set_digest(version);
    if (task.sink().has_handover()) {
      success.mutable_handed()->set_can_cut(true);
      for (uint64_t part = 1; part <= 1 + version % 3; ++part) {
        success.mutable_handed()->add_byte_ends(output.bytes =
                                                    part * kPartBytes);
        success.mutable_handed()->add_record_ends(part);
      }
    }
    if (task.has_step()) {
      output.more = task.round().number() < kMostRounds && version % 5 == 0;
      AddCounter("sum", version % 1000, success);
      if (output.more) AddCounter("more", 1, success);
    }
    outputs_[version] = std::move(output);
    return success;
  }

  // What is wrong with a result whose files hold `versions`, if anything.
  std::string Check(const std::vector<uint64_t>& versions,
                    int64_t counted) const {
    std::map<std::string, uint64_t> used;
    for (std::vector<uint64_t> open = versions; !open.empty();) {
      const uint64_t version = open.back();
      open.pop_back();
      const Output& output = outputs_.at(version);
      const auto [entry, is_new] = used.emplace(output.name, version);
      if (entry->second != version)
        return "two versions are mixed of " + output.name;
      if (!is_new) continue;
      for (const Reading& input : output.inputs) open.push_back(input.version);
    }

    Passes passes;
    for (const auto& [name, version] : used) {
      const Task& task = outputs_.at(version).task;
      if (!task.has_step()) continue;
      passes[{task.step(), task.round().number()}].push_back(version);
      counted -= version % 1000;
    }
    if (counted != 0) return "a counter is not that of the result";
    for (const auto& [place, members] : passes) {
      if (const char* problem = CheckPass(passes, place.first, place.second)) {
        return fmt::format("step {}, round {}: {}", place.first + 1,
                           place.second, problem);
      }
    }
    return "";
  }

  std::shared_ptr<const Plan> plan;
  bool has_join = false;
  bool has_bad_record = false;

 private:
  static constexpr uint64_t kPartBytes = 4000;
  static constexpr uint32_t kMostRounds = 4;

  struct Output {
    std::string name;
    Task task;
    std::vector<Reading> inputs;
    uint64_t bytes = 0;  // Handed over.
    bool more = false;
  };
  // The versions that went into the result, by step and round.
  using Passes = std::map<std::pair<uint32_t, uint32_t>, std::vector<uint64_t>>;

  uint64_t Below(uint64_t limit) { return random_() % limit; }

  static void AddCounter(const char* name, int64_t value, Success& success) {
    CounterValue& counter = *success.add_counters();
    counter.set_name(name);
    counter.set_value(value);
  }

  const char* CheckPass(const Passes& passes, uint32_t index,
                        uint32_t round) const {
    const StepPlan& step = plan->steps(index);
    const Loop& loop = step.loop();
    std::map<uint64_t, uint64_t> read;
    std::set<std::string> sinks;
    size_t maps = 0;
    size_t own_files = 0;
    for (const uint64_t version : passes.at({index, round})) {
      const Output& output = outputs_.at(version);
      if (!output.task.has_records()) continue;
      ++maps;
      own_files += output.inputs.empty() ? 1 : 0;
      sinks.insert(output.task.sink().SerializeAsString());
      for (const Reading& input : output.inputs)
        read[input.version] += input.bytes;
    }
    if (sinks.size() != 1) return "its maps use different bounds";
    if (passes.at({index, round}).size() != maps + step.reducers())
      return "a reduce is left out";
    if (std::cmp_not_equal(own_files,
                           index == 0 && round > 1 ? 0 : step.splits_size())) {
      return "its own files are not each read once";
    }
    if (read != HandedTo(passes, index, round))
      return "it reads the wrong data";

    if (!step.has_loop() || index != loop.last_step()) return nullptr;
    bool goes_on = loop.counter().empty() && round < loop.max_rounds();
    for (uint32_t i = loop.first_step(); i <= index && !loop.counter().empty();
         ++i) {
      for (const uint64_t version : passes.at({i, round}))
        goes_on |= outputs_.at(version).more;
    }
    return goes_on == passes.contains({index, round + 1})
               ? nullptr
               : "the loop ends at the wrong time";
  }

  // All the bytes of each file that the pass should read.
  std::map<uint64_t, uint64_t> HandedTo(const Passes& passes, uint32_t index,
                                        uint32_t round) const {
    const StepPlan& step = plan->steps(index);
    std::vector<std::pair<uint32_t, uint32_t>> writers;
    for (const uint32_t read : step.reads()) {
      const bool in_same_loop =
          step.has_loop() && read >= step.loop().first_step();
      const auto last_round =
          std::prev(passes.lower_bound({read + 1, 0}))->first;
      writers.push_back(in_same_loop ? std::pair(read, round) : last_round);
    }
    if (round > 1 && index == step.loop().first_step()) {
      writers.resize(std::max<size_t>(writers.size(), 1));
      writers[0] = {step.loop().last_step(), round - 1};
    }
    std::map<uint64_t, uint64_t> handed;
    for (const auto& writer : writers) {
      for (const uint64_t version : passes.at(writer)) {
        if (outputs_.at(version).bytes > 0)
          handed[version] = outputs_.at(version).bytes;
      }
    }
    return handed;
  }

  std::mt19937_64& random_;
  bool is_deterministic_ = true;
  std::map<uint64_t, Output> outputs_;  // By version.
};

}  // namespace millrace

#endif  // MILLRACE_TESTS_COORDINATOR_STATE_SIMULATED_JOB_H_
