// The scheduler when things go well: handing out tasks and taking results.

#include "coordinator/schedule/scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/sort/bounds.h"
#include "store/places.h"

namespace millrace {
namespace {

constexpr Seconds kLongestSilence = std::chrono::minutes(10);
constexpr size_t kMostWarnings = 20;
// Each comes with a message, and they must all fit in one report.
constexpr uint64_t kMostFaultsToPass = 100'000;

}  // namespace

Scheduler::Scheduler(std::shared_ptr<const Plan> plan,
                     const SchedulerOptions& options)
    : plan_(std::move(plan)), options_(options), table_(*plan_) {}

// The journal does not record losses, nor what follows from each entry. Those
// come about here as they did then.
void Scheduler::Restore(const JournalEntry& entry) {
  if (const auto* pass = std::get_if<Pass>(&entry)) {
    if (table_.IsSound(*pass)) AddPass(*pass);
  } else if (const auto* bounds = std::get_if<Bounds>(&entry)) {
    if (table_.Has({bounds->stage()})) {
      table_.stage(bounds->stage()).bounds = *bounds;
    }
  } else if (const auto& done = std::get<TaskDone>(entry);
             table_.Has(TaskOf(done))) {
    Accept(done);
    ShowWarnings(done.success());
  }
}

Actions Scheduler::Step(Event event, Seconds now) {
  now_ = now;
  if (!failed_ && table_.stages().empty()) StartFirstPass();
  if (!failed_) std::visit([this](auto& it) { On(std::move(it)); }, event);
  if (!failed_) Advance();
  return std::exchange(actions_, {});
}

JobSnapshot Scheduler::Snapshot(bool detailed) const {
  JobSnapshot snapshot;
  for (int i = 0; i < plan_->steps_size(); ++i) {
    snapshot.steps.push_back(DescribeStep(*plan_, i));
    if (plan_->steps(i).spec().program().part() > 0) continue;
    snapshot.program += (i > 0 ? " then " : "") + snapshot.steps[i].program;
  }
  snapshot.idle_workers = idle_.size();
  timeline_.Describe(snapshot, detailed);
  if (table_.stages().empty()) return snapshot;
  table_.Totals().Describe(snapshot);
  snapshot.skipped_records = table_.skipped();

  for (const auto& [serial, attempt] : live_) {
    const JobSnapshot::Place place = timeline_[serial].place;
    const bool is_first = serial == table_[attempt.task].live.front();
    const auto add_to = [&](JobSnapshot::StageTotals& totals) {
      ++totals.running;
      if (is_first) totals.bytes_done += timeline_[serial].bytes_in;
      totals.bytes = std::max(totals.bytes, totals.bytes_done);
    };
    add_to(snapshot.phases[place.phase]);
    for (JobSnapshot::StageTotals& stage : snapshot.stages) {
      if (stage.place == place) add_to(stage);
    }
  }
  return snapshot;
}

void Scheduler::On(const Tick& /*tick*/) {
  const Seconds longest = std::max(kLongestSilence, 2 * options_.task_timeout);
  std::vector<uint64_t> serials;
  serials.reserve(live_.size());
  for (const auto& [serial, attempt] : live_) serials.push_back(serial);
  for (const uint64_t serial : serials) {
    if (failed_ || !live_.contains(serial)) continue;
    if (now_ - live_.at(serial).progressed >= longest) HandleStall(serial);
  }
  if (failed_) return;
  Advance();  // Waiting tasks go before duplicates.
  for (const uint64_t serial : serials) {
    if (!failed_ && !idle_.empty() && live_.contains(serial) &&
        NeedsBackup(serial)) {
      StartAttempt(live_.at(serial).task);
    }
  }
}

void Scheduler::On(WorkerWaiting worker) { idle_.push_back(std::move(worker)); }

void Scheduler::On(const AttemptProgressed& report) {
  if (!IsLive(report.attempt)) return;
  live_.at(report.attempt.serial()).progressed = now_;
  timeline_.Progress(report.attempt.serial(), report.bytes_done, report.status);
}

void Scheduler::On(AttemptEnded report) {
  const uint64_t serial = report.attempt.serial();
  if (!IsLive(report.attempt)) {
    // One that lost may have written its file after we discarded it.
    if (report.attempt.epoch() == options_.epoch && timeline_.Has(serial) &&
        timeline_[serial].state != AttemptState::kSucceeded) {
      actions_.chores.emplace_back(Discard{report.attempt});
    }
    return;
  }
  if (!MakesSense(live_.at(serial).task, report.outcome)) return;
  if (report.outcome.has_success()) {
    Succeed(serial, std::move(*report.outcome.mutable_success()),
            report.server);
  } else {
    HandleFailure(serial, report.outcome.failure(), report.server_unreachable);
  }
}

void Scheduler::Advance() {
  if (table_.skipped() > options_.skip_bad_records) {
    return FailJob(absl::AbortedError(fmt::format(
        "the job has met {} bad records, and --skip-bad-records allows {}",
        table_.skipped(), options_.skip_bad_records)));
  }
  for (const auto& [id, stage] : table_.stages()) {
    if (const absl::Status status = table_.stage(id).TallyFields();
        !status.ok()) {
      return FailJob({status.code(),
                      PassPrefix(*plan_, stage.pass()) + MessageOf(status)});
    }
  }
  if (table_.last().IsComplete()) {
    // What still runs is remaking output that proved not to be needed.
    while (!live_.empty()) {
      EndAttempt(live_.begin()->first, AttemptState::kCancelled);
    }
    if (table_.last().sink().has_result()) {
      if (!std::exchange(committing_, true)) CommitJob();
      return;
    }
    StartNextPass();
  }
  committing_ = false;

  while (!failed_) {
    StageTable* stage = table_.StageToRun();
    if (stage == nullptr) {
      StartAgain();
    } else if (stage->IsComplete()) {  // Then only its bounds are awaited.
      PickBounds(*stage);
    } else {
      const auto index = idle_.empty() ? std::nullopt : stage->TakeWaiting();
      if (!index) return;
      StartAttempt({stage->id(), *index});
    }
  }
}

void Scheduler::PickBounds(StageTable& samples) {
  std::vector<SampledKey> sample;
  for (const TaskEntry& task : samples.tasks()) {
    const Success success = task.result->success();
    sample.insert(sample.end(), success.sample().begin(),
                  success.sample().end());
  }
  const Sink& sink = table_.stage(samples.id() + 1).sink();
  Bounds& bounds = samples.bounds.emplace();
  bounds.set_stage(samples.id());
  for (std::string& key : ChooseBounds(sample, sink.partitions().count())) {
    bounds.add_keys(std::move(key));
  }
  actions_.chores.emplace_back(bounds);
}

void Scheduler::StartAttempt(TaskId id) {
  const WorkerWaiting worker = std::move(idle_.front());
  idle_.pop_front();
  TaskEntry& entry = table_[id];
  JobSnapshot::StageTotals& totals = table_.stage(id.stage).totals;
  const bool backup = !entry.live.empty();
  if (std::exchange(entry.attempted, true) && !backup) ++totals.retries;
  if (totals.started < 0) totals.started = now_.count();
  const uint64_t serial =
      timeline_.Start(table_.stage(id.stage).PlaceOf(id.index), id.index,
                      worker.host, backup, now_);
  entry.live.push_back(serial);
  live_[serial] = {id, worker.lease, now_, now_};
  serial_of_lease_[worker.lease] = serial;

  Assign assign = AssignmentFor(id);
  assign.lease = worker.lease;
  *assign.task.mutable_attempt() = IdOf(serial);
  actions_.replies.emplace_back(std::move(assign));
}

Assign Scheduler::AssignmentFor(TaskId id) {
  const StageTable& stage = table_.stage(id.stage);
  Assign assign;
  Task& task = assign.task;
  task.set_stage(id.stage);
  task.set_index(id.index);
  if (!stage.pass().copies()) task.set_step(stage.PlaceOf(id.index).step);
  task.set_oldest_needed_serial(table_.OldestNeededSerial());

  Round& round = *task.mutable_round();
  round.set_number(stage.pass().round());
  const JobTotals& before = table_.TotalsBefore(stage);
  CopyCounters(before.last_round, *round.mutable_last_counters());
  CopyCounters(before.of_program, *round.mutable_counters_so_far());

  *task.mutable_sink() = stage.sink();
  *task.mutable_columns() = table_.ColumnsFor(stage);
  if (stage.stage().has_bounds_from()) {
    *task.mutable_sink()->mutable_partitions()->mutable_bounds() =
        table_.stage(stage.stage().bounds_from()).bounds->keys();
  }

  if (stage.stage().has_set_ups()) {
    // Commands check Hadoop's setting for it.
    const uint32_t reducers = plan_->steps(task.step()).reducers();
    task.mutable_sink()->mutable_partitions()->set_count(
        reducers > 0 ? reducers : kFewestReducers);
    return assign;
  }
  if (stage.stage().has_partitions_of()) {
    StageTable& maps = table_.stage(stage.stage().partitions_of());
    CopyCounters(maps.counters(), *round.mutable_map_counters());
    assign.map_outputs = maps.Outputs();
    task.mutable_partition()->set_maps(assign.map_outputs->size());
    task.mutable_partition()->set_count(stage.tasks().size());
    return assign;
  }
  Task::Records& records = *task.mutable_records();
  *records.mutable_split() = stage.SplitOf(id.index);
  for (Piece& piece : *records.mutable_split()->mutable_pieces()) {
    if (!piece.has_handed()) continue;
    const TaskId writer = {piece.handed().stage(), piece.handed().index()};
    piece.set_path(AttemptFileName(table_[writer].result->attempt()));
  }
  const Setbacks& setbacks = table_[id].setbacks;
  if (setbacks.narrow() && !stage.sink().has_sample() &&
      !plan_->steps(stage.pass().step()).spec().program().has_commands()) {
    records.set_narrow(true);
    for (const BadRecord& skip : setbacks.skipped()) {
      *records.add_skip() = skip.record();
    }
    records.set_faults_to_pass(std::min(kMostFaultsToPass, SkipsLeftFor(id)));
  }
  return assign;
}

bool Scheduler::NeedsBackup(uint64_t serial) {
  const LiveAttempt& attempt = live_.at(serial);
  const TaskEntry& task = table_[attempt.task];
  const StageTable& stage = table_.stage(attempt.task.stage);
  if (task.live.size() > 1 || &stage != table_.StageToRun()) return false;
  // All that is known of a reduce's size is how much it has read.
  const uint64_t bytes = std::max(task.bytes, timeline_[serial].bytes_in);
  return now_ - attempt.progressed >= options_.task_timeout ||
         stage.pace.IsStraggler(now_ - attempt.started, bytes);
}

void Scheduler::CommitJob() {
  Commit commit;
  JobTotals totals = table_.Totals();
  for (JobTotals::Skipped& skip : totals.skipped)
    commit.skipped.push_back(std::move(skip.message));
  // Readers guess a table's types and quoting from its first file, and guess
  // wrong from a few rows or none. So unless the user has asked for a number of
  // files, none is empty, and a small table is one.
  constexpr uint64_t kSmallTable = 4 << 20;
  const StepPlan& step = plan_->steps(table_.last().pass().step());
  commit.has_rows = step.spec().rows().may_be_lines()
                        ? !table_.ColumnsAfter(table_.last()).empty()
                        : step.spec().rows().is_output();
  const bool files_are_free = commit.has_rows && step.reducers() == 0 &&
                              !step.program().traits().own_partitioner() &&
                              step.spec().delivery().kind() == Delivery::FOLDER;
  for (const TaskEntry& task : table_.last().tasks()) {
    if (files_are_free && task.result->success().stats().records_out() == 0)
      continue;
    commit.outputs.push_back(task.result->attempt());
  }
  if (commit.outputs.empty())
    commit.outputs.push_back(table_.last().tasks()[0].result->attempt());
  commit.as_one_file = files_are_free && commit.outputs.size() > 1 &&
                       table_.last().totals.stats.bytes_out() <= kSmallTable;
  actions_.chores.emplace_back(std::move(commit));
}

bool Scheduler::IsLive(const AttemptId& attempt) const {
  return attempt.epoch() == options_.epoch && live_.contains(attempt.serial());
}

bool Scheduler::MakesSense(TaskId id, const TaskOutcome& outcome) const {
  const StageTable& stage = table_.stages().at(id.stage);
  if (outcome.has_success()) {
    const HandedFile& file = outcome.success().handed();
    return outcome.success().skipped().empty() &&
           file.byte_ends_size() == file.record_ends_size();
  }
  const Failure& failure = outcome.failure();
  if (!outcome.has_failure() || !Failure::Kind_IsValid(failure.kind())) {
    return false;
  }
  if (failure.kind() == Failure::LOST_INPUT) {
    return WriterOf(id, failure).has_value();
  }
  return std::ranges::all_of(failure.records(), [&](const BadRecord& bad) {
    return stage.stage().has_splits() &&
           std::cmp_less(bad.record().piece(),
                         stage.SplitOf(id.index).pieces_size());
  });
}

void Scheduler::EndAttempt(uint64_t serial, AttemptState state) {
  const LiveAttempt attempt = live_.extract(serial).mapped();
  serial_of_lease_.erase(attempt.lease);
  std::erase(table_[attempt.task].live, serial);
  timeline_.End(serial, state, now_);
  actions_.replies.emplace_back(EndLease{attempt.lease});
  if (state == AttemptState::kSucceeded) return;
  actions_.chores.emplace_back(Discard{IdOf(serial)});
  table_.stage(attempt.task.stage).Requeue(attempt.task.index);
}

void Scheduler::CancelAttempts(TaskId id) {
  while (!table_[id].live.empty()) {
    EndAttempt(table_[id].live.back(), AttemptState::kCancelled);
  }
}

void Scheduler::Succeed(uint64_t serial, Success success,
                        const std::string& server) {
  const TaskId id = live_.at(serial).task;
  const Seconds took = now_ - live_.at(serial).started;
  TaskEntry& entry = table_[id];
  StageTable& stage = table_.stage(id.stage);
  const uint64_t bytes =
      stage.stage().has_splits() ? entry.bytes : success.stats().bytes_in();
  stage.pace.AddFinished(took, bytes);
  timeline_.Progress(serial, bytes, "");
  EndAttempt(serial, AttemptState::kSucceeded);
  CancelAttempts(id);
  ShowWarnings(success);

  auto& skipped = *success.mutable_skipped();
  skipped.Add(entry.setbacks.skipped().begin(), entry.setbacks.skipped().end());
  std::sort(skipped.begin(), skipped.end(), [](const auto& a, const auto& b) {
    return std::pair(a.record().piece(), a.record().ordinal()) <
           std::pair(b.record().piece(), b.record().ordinal());
  });
  TaskDone done;
  done.set_stage(id.stage);
  done.set_index(id.index);
  *done.mutable_attempt() = IdOf(serial);
  *done.mutable_success() = std::move(success);
  if (stage.stage().has_sink()) *done.mutable_sink() = stage.sink();
  if (stage.sink().has_partitions()) done.set_server(server);
  done.set_seconds(took.count());
  actions_.chores.emplace_back(done);
  Accept(done);
  entry.first_reader = timeline_.size();
  if (stage.IsComplete()) stage.totals.ended = now_.count();
}

void Scheduler::Accept(const TaskDone& done) {
  const TaskId id = TaskOf(done);
  StageTable& stage = table_.stage(id.stage);
  if (table_[id].done) Reopen(id);  // Only while restoring.
  if (stage.Contradicts(done)) UndoAfter(stage);
  stage.Accept(done);
}

void Scheduler::ShowWarnings(const Success& success) {
  for (const std::string& warning : success.warnings()) {
    if (warnings_.size() > kMostWarnings) return;
    if (!warnings_.insert(warning).second) continue;
    actions_.chores.emplace_back(Warn{warnings_.size() > kMostWarnings
                                          ? "further warnings are not shown"
                                          : warning});
  }
}

AttemptId Scheduler::IdOf(uint64_t serial) const {
  AttemptId id;
  id.set_epoch(options_.epoch);
  id.set_serial(serial);
  return id;
}

}  // namespace millrace
