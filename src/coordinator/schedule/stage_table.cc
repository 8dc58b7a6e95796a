#include "coordinator/schedule/stage_table.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>
#include <utility>

#include "base/status.h"

namespace millrace {
namespace {

JobSnapshot::Phase PhaseOf(const Pass& pass, const Stage& stage) {
  if (stage.has_set_ups()) return JobSnapshot::kSetUp;
  if (pass.copies()) return JobSnapshot::kCopy;
  if (stage.has_partitions_of()) return JobSnapshot::kReduce;
  return stage.sink().has_sample() ? JobSnapshot::kSample : JobSnapshot::kMap;
}

}  // namespace

TaskResult::TaskResult(const TaskDone& done)
    : location_{done.attempt().epoch(), done.attempt().serial(), done.server()},
      serialized_success_(done.success().SerializeAsString()) {}

AttemptId TaskResult::attempt() const {
  AttemptId attempt;
  attempt.set_epoch(location_.epoch);
  attempt.set_serial(location_.serial);
  return attempt;
}

Success TaskResult::success() const {
  Success success;
  success.ParseFromString(serialized_success_);
  return success;
}

void CopyCounters(const Counters& counters,
                  google::protobuf::RepeatedPtrField<CounterValue>& out) {
  out.Clear();
  for (const auto& [name, value] : counters) {
    CounterValue& counter = *out.Add();
    counter.set_name(name);
    counter.set_value(value);
  }
}

void AddStats(const TaskStats& stats, int sign, TaskStats& sum) {
  sum.set_records_in(sum.records_in() + sign * stats.records_in());
  sum.set_bytes_in(sum.bytes_in() + sign * stats.bytes_in());
  sum.set_records_out(sum.records_out() + sign * stats.records_out());
  sum.set_bytes_out(sum.bytes_out() + sign * stats.bytes_out());
  sum.set_bytes_spilled(sum.bytes_spilled() + sign * stats.bytes_spilled());
}

StageTable::StageTable(const Plan& plan, std::shared_ptr<const Pass> pass,
                       uint32_t id)
    : step_(plan.steps(pass->step())), pass_(std::move(pass)), id_(id) {
  std::set<uint32_t> sources;
  if (stage().has_partitions_of()) {
    const uint32_t maps = stage().partitions_of();
    sources.insert(maps);
    tasks_.resize(
        pass_->stages(maps - pass_->first_stage()).sink().partitions().count());
  } else if (stage().has_set_ups()) {
    tasks_.resize(stage().set_ups());
  } else {
    const Stage::Splits& splits = stage().splits();
    const int own = splits.with_own() ? step_.splits_size() : 0;
    tasks_.resize(splits.sampled().empty() ? splits.handed_size() + own
                                           : splits.sampled_size());
    for (uint32_t i = 0; i < tasks_.size(); ++i) {
      for (const Piece& piece : SplitOf(i).pieces()) {
        tasks_[i].bytes += piece.length();
        if (piece.has_handed()) sources.insert(piece.handed().stage());
      }
      totals.bytes += tasks_[i].bytes;
    }
  }
  sources_.assign(sources.begin(), sources.end());
  totals.place = {pass_->step(), pass_->round(), PhaseOf(*pass_, stage())};
  totals.tasks = tasks_.size();
  waiting_.resize(tasks_.size());
  std::iota(waiting_.begin(), waiting_.end(), 0);
  // A stage ends soonest when its small tasks fill the gaps at the end. Those
  // of about one size keep their order, so a bad record near the top is met
  // early.
  std::ranges::stable_sort(waiting_, std::greater(), [&](uint32_t i) {
    const uint64_t step =
        std::max<uint64_t>(std::bit_floor(tasks_[i].bytes) / 64, 1);
    return (tasks_[i].bytes + step / 2) / step * step;
  });
}

JobSnapshot::Place StageTable::PlaceOf(uint32_t index) const {
  JobSnapshot::Place place = totals.place;
  if (stage().has_set_ups()) place.step = index + 1;
  return place;
}

const Split& StageTable::SplitOf(uint32_t index) const {
  const Stage::Splits& splits = stage().splits();
  const int split = splits.sampled().empty() ? index : splits.sampled(index);
  return split < splits.handed_size()
             ? splits.handed(split)
             : step_.splits(split - splits.handed_size());
}

bool StageTable::WaitsFor(const StageTable& source) const {
  if (source.IsComplete()) return false;
  if (!stage().has_splits()) return true;
  for (uint32_t i = 0; i < tasks_.size(); ++i) {
    if (tasks_[i].done) continue;
    for (const Piece& piece : SplitOf(i).pieces()) {
      if (piece.has_handed() && piece.handed().stage() == source.id() &&
          !source.tasks_[piece.handed().index()].done) {
        return true;
      }
    }
  }
  return false;
}

std::optional<uint32_t> StageTable::TakeWaiting() {
  while (!waiting_.empty()) {
    const uint32_t index = waiting_.front();
    waiting_.pop_front();
    if (!tasks_[index].done && tasks_[index].live.empty()) return index;
  }
  return std::nullopt;
}

bool StageTable::Contradicts(const TaskDone& done) const {
  const std::optional<TaskResult>& result = tasks_[done.index()].result;
  return result && result->success().digest() != done.success().digest();
}

void StageTable::Accept(const TaskDone& done) {
  TaskEntry& task = tasks_[done.index()];
  if (task.result) Count(task.result->success(), -1);
  Count(done.success(), +1);
  task.result.emplace(done);
  task.done = true;
  RecountSkipped(task);
  ++totals.done;
  totals.bytes_done += BytesDone(task);
  outputs_ = nullptr;
}

void StageTable::Reopen(uint32_t index) {
  tasks_[index].done = false;
  --totals.done;
  totals.bytes_done -= BytesDone(tasks_[index]);
  totals.ended = -1;
  Requeue(index);
}

void StageTable::SkipRecords(uint32_t index,
                             const std::vector<BadRecord>& records) {
  tasks_[index].setbacks.Skip(records);
  RecountSkipped(tasks_[index]);
}

std::shared_ptr<const std::vector<MapLocation>> StageTable::Outputs() {
  if (outputs_ == nullptr) {
    auto locations = std::make_shared<std::vector<MapLocation>>();
    locations->reserve(tasks_.size());
    for (const TaskEntry& task : tasks_) {
      locations->push_back(task.result->location());
    }
    outputs_ = std::move(locations);
  }
  return outputs_;
}

absl::Status StageTable::TallyFields() {
  const Traits& traits = step_.program().traits();
  if (!(traits.takes_rows() || traits.finds_columns()) || !IsComplete() ||
      std::exchange(is_tallied_, true)) {
    return absl::OkStatus();
  }
  for (const TaskEntry& task : tasks_)
    MR_RETURN_IF_ERROR(fields_.Add(task.result->success()));
  return fields_.Check();
}

void StageTable::Count(const Success& success, int sign) {
  AddStats(success.stats(), sign, totals.stats);
  if (sink().has_sample()) return;  // Maps count those records.
  for (const CounterValue& counter : success.counters()) {
    counters_[counter.name()] += sign * static_cast<uint64_t>(counter.value());
  }
}

uint64_t StageTable::BytesDone(const TaskEntry& task) const {
  return stage().has_splits() ? task.bytes
                              : task.result->success().stats().bytes_in();
}

void StageTable::RecountSkipped(TaskEntry& task) {
  skipped_ -= task.skipped;
  task.skipped = std::max<uint64_t>(
      task.setbacks.skipped().size(),
      task.result ? task.result->success().skipped_size() : 0);
  skipped_ += task.skipped;
}

}  // namespace millrace
