#include "coordinator/schedule/task_table.h"

#include <algorithm>
#include <set>
#include <utility>

namespace millrace {
namespace {

// The stage before `stage` in its pass that finds the columns, if there is one.
std::optional<uint32_t> SurveyBefore(const StageTable& stage) {
  const Pass& pass = stage.pass();
  for (uint32_t id = pass.first_stage(); id < stage.id(); ++id) {
    if (pass.stages(id - pass.first_stage()).sink().sample().of_columns())
      return id;
  }
  return std::nullopt;
}

}  // namespace

bool TaskTable::Has(TaskId id) const {
  const auto found = stages_.find(id.stage);
  return found != stages_.end() && id.index < found->second.tasks().size();
}

bool TaskTable::IsSound(const Pass& pass) const {
  constexpr uint32_t kMostStages = 1U << 31;
  if (std::cmp_greater_equal(pass.step(), plan_.steps_size()) ||
      pass.stages().empty() || pass.first_stage() > kMostStages) {
    return false;
  }
  for (int i = 0; i < pass.stages_size(); ++i) {
    if (!IsSound(pass, i)) return false;
  }
  const Sink& sink = pass.stages().rbegin()->sink();
  return sink.has_handover() || sink.has_result();
}

bool TaskTable::IsSound(const Pass& pass, int index) const {
  const Stage& stage = pass.stages(index);
  const Sink& sink_before =
      index > 0 ? pass.stages(index - 1).sink() : Sink::default_instance();
  const uint32_t before = pass.first_stage() + index - 1;
  if (stage.has_bounds_from() &&
      (stage.bounds_from() != before || !sink_before.has_sample())) {
    return false;
  }
  if (stage.has_set_ups()) {
    return std::cmp_less(stage.set_ups(), plan_.steps_size());
  }
  if (stage.has_partitions_of()) {
    const uint32_t count = sink_before.partitions().count();
    return stage.partitions_of() == before && count > 0 &&
           count <= kMostReducers;
  }
  const Stage::Splits& splits = stage.splits();
  for (const Split& split : splits.handed()) {
    for (const Piece& piece : split.pieces()) {
      const TaskId writer = {piece.handed().stage(), piece.handed().index()};
      if (writer.stage >= pass.first_stage() || !Has(writer)) return false;
    }
  }
  const uint32_t count =
      splits.handed_size() +
      (splits.with_own() ? plan_.steps(pass.step()).splits_size() : 0);
  return stage.has_splits() && count > 0 &&
         std::ranges::all_of(splits.sampled(),
                             [&](uint32_t split) { return split < count; });
}

std::vector<uint32_t> TaskTable::Add(Pass new_pass, uint64_t first_serial) {
  const auto pass = std::make_shared<const Pass>(std::move(new_pass));
  JobTotals totals;
  std::vector<uint32_t> needless;
  if (!stages_.empty()) {
    totals = Totals();
    // The pass before stays whole, with what its last stage has read, so that
    // its output can be remade.
    std::set<uint32_t> steps_seen = {last().pass().step()};
    for (const auto& [id, stage] : stages_ | std::views::reverse) {
      if (&stage.pass() == &last().pass()) continue;
      const bool was_just_read = std::ranges::count(last().sources(), id) > 0;
      const uint32_t step = stage.pass().step();
      const bool will_be_read = stage.sink().has_handover() &&
                                steps_seen.insert(step).second &&
                                IsStillRead(plan_, *pass, step);
      if (!was_just_read && !will_be_read) needless.push_back(id);
    }
  }
  totals.Start(plan_, *pass);
  totals_before_[pass->first_stage()] = std::move(totals);
  for (int i = 0; i < pass->stages_size(); ++i) {
    const uint32_t id = pass->first_stage() + i;
    stages_.try_emplace(id, plan_, pass, id).first->second.first_serial =
        first_serial;
  }
  return needless;
}

void TaskTable::Erase(uint32_t id) {
  const uint32_t pass = stage(id).pass().first_stage();
  stages_.erase(id);
  const auto rest = stages_.lower_bound(pass);
  if (rest == stages_.end() || rest->second.pass().first_stage() != pass) {
    totals_before_.erase(pass);
  }
}

StageTable* TaskTable::StageToRun() {
  for (StageTable* wanted = &stages_.rbegin()->second;;) {
    StageTable* awaited = nullptr;
    for (const uint32_t source : wanted->sources()) {
      if (!stages_.contains(source)) return nullptr;
      if (awaited == nullptr && wanted->WaitsFor(stage(source))) {
        awaited = &stage(source);
      }
    }
    if (const std::optional<uint32_t> survey = SurveyBefore(*wanted)) {
      if (!stages_.contains(*survey)) return nullptr;
      if (awaited == nullptr && !stage(*survey).IsComplete())
        awaited = &stage(*survey);
    }
    const auto before = stages_.find(wanted->id() - 1);
    if (before == stages_.end() && wanted->stage().has_bounds_from())
      return nullptr;
    if (awaited == nullptr && before != stages_.end()) {
      StageTable& it = before->second;
      if (wanted->stage().has_bounds_from()
              ? !it.bounds
              : it.stage().has_set_ups() && !it.IsComplete()) {
        awaited = &it;
      }
    }
    if (awaited == nullptr) return wanted;
    wanted = awaited;
  }
}

std::optional<StepOutput> TaskTable::OutputOf(uint32_t step) const {
  for (const auto& [id, stage] : stages_ | std::views::reverse) {
    if (stage.pass().step() != step || !stage.sink().has_handover()) continue;
    StepOutput output = {id};
    for (const TaskEntry& task : stage.tasks()) {
      if (!task.result) return std::nullopt;
      output.files.push_back(task.result->success().handed());
    }
    return output;
  }
  return std::nullopt;
}

const ColumnsByInput& TaskTable::ColumnsFor(const StageTable& stage) const {
  const std::optional<uint32_t> survey = SurveyBefore(stage);
  return survey ? stages_.at(*survey).columns() : stage.pass().columns();
}

const ColumnsByInput& TaskTable::ColumnsAfter(const StageTable& stage) const {
  return stage.columns().empty() ? ColumnsFor(stage) : stage.columns();
}

uint64_t TaskTable::OldestNeededSerial() const {
  for (const auto& [id, stage] : stages_) {
    if (stage.sink().has_partitions()) return stage.first_serial;
  }
  return last().first_serial;
}

JobTotals TaskTable::Totals() const {
  JobTotals totals = TotalsBefore(last());
  const bool in_loop = plan_.steps(last().pass().step()).has_loop();
  for (const auto& [id, stage] : CurrentPass()) {
    if (stage.stage().has_set_ups()) continue;
    totals.Add(stage, in_loop, last().IsComplete());
    if (last().IsComplete()) totals.AddSkipped(stage);
  }
  return totals;
}

uint64_t TaskTable::skipped() const {
  uint64_t count = TotalsBefore(last()).skipped.size();
  for (const auto& [id, stage] : CurrentPass()) count += stage.skipped();
  return count;
}

}  // namespace millrace
