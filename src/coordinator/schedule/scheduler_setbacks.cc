// The scheduler when things go wrong: what to retry, skip, remake or give up.

#include <fmt/core.h>

#include "coordinator/schedule/scheduler.h"
#include "status/findings.h"

namespace millrace {
namespace {

// The cause comes last, where the user looks first.
std::string Explain(const std::string& summary, const Failure& failure) {
  const std::string& tail = failure.stderr_tail();
  if (tail.empty()) return fmt::format("{}: {}", summary, failure.message());
  return fmt::format("{}. The end of its stderr:\n{}{}{}", summary, tail,
                     tail.ends_with('\n') ? "" : "\n", failure.message());
}

Failure MachineFailure(const std::string& message) {
  Failure failure;
  failure.set_kind(Failure::IO_ERROR);
  failure.set_message(message);
  return failure;
}

}  // namespace

void Scheduler::On(const LeaseBroken& broken) {
  const auto found = serial_of_lease_.find(broken.lease);
  if (found == serial_of_lease_.end()) {
    std::erase_if(idle_, [&](const WorkerWaiting& worker) {
      return worker.lease == broken.lease;
    });
    return;
  }
  const TaskId id = live_.at(found->second).task;
  EndAttempt(found->second, AttemptState::kVanished);
  AddVanishing(id,
               "its worker disappeared; the code may call exit(), or be killed "
               "for using too much memory");
}

void Scheduler::On(const OutputLost& lost) {
  if (!table_.Has(lost.task) || !table_[lost.task].done) return;
  const AttemptId winner = table_[lost.task].result->attempt();
  if (winner.epoch() != lost.attempt.epoch() ||
      winner.serial() != lost.attempt.serial()) {
    return;
  }
  Reopen(lost.task);
  AddFault(lost.task, MachineFailure("its output was removed or changed"));
}

void Scheduler::HandleFailure(uint64_t serial, const Failure& failure,
                              bool unreachable) {
  const TaskId id = live_.at(serial).task;
  const StageTable& stage = table_.stage(id.stage);
  if (failure.kind() == Failure::CANCELLED) {
    return EndAttempt(serial, AttemptState::kCancelled);
  }
  timeline_.AddFailure(serial, failure);
  if (failure.kind() == Failure::FAULT && stage.sink().has_sample() &&
      !stage.sink().sample().of_columns()) {
    // Bounds only balance the output. A map will meet the same fault, and
    // unlike a sample can tell at which record.
    return Succeed(serial, {}, "");
  }
  EndAttempt(serial, AttemptState::kFailed);
  switch (failure.kind()) {
    case Failure::BAD_INPUT:
      return FailJob(
          absl::InvalidArgumentError(PrefixOf(id) + failure.message()));
    case Failure::LOST_INPUT:
      return HandleLostInput(serial, *WriterOf(id, failure), failure,
                             unreachable);
    default:
      return AddFault(id, failure);
  }
}

std::optional<TaskId> Scheduler::WriterOf(TaskId reader,
                                          const Failure& failure) const {
  const StageTable& stage = table_.stages().at(reader.stage);
  if (stage.stage().has_set_ups()) return std::nullopt;
  TaskId writer = {stage.stage().partitions_of(), failure.lost_input()};
  if (stage.stage().has_splits()) {
    const auto& pieces = stage.SplitOf(reader.index).pieces();
    if (std::cmp_greater_equal(failure.lost_input(), pieces.size()) ||
        !pieces[failure.lost_input()].has_handed()) {
      return std::nullopt;
    }
    const Handed& handed = pieces[failure.lost_input()].handed();
    writer = {handed.stage(), handed.index()};
  }
  return table_.Has(writer) ? std::optional(writer) : std::nullopt;
}

// The reader that found out is not to blame, so the setback is the writer's.
void Scheduler::HandleLostInput(uint64_t reader, TaskId id,
                                const Failure& failure, bool unreachable) {
  const bool is_old_news = !table_[id].done || reader < table_[id].first_reader;
  if (is_old_news) return;
  const std::string server = table_[id].result->location().server;
  if (!unreachable || server.empty()) {
    Reopen(id);
    return AddFault(id, failure);
  }
  for (TaskId map = {id.stage}; table_.Has(map); ++map.index) {
    if (table_[map].done && table_[map].result->location().server == server) {
      Reopen(map);
    }
  }
  AddVanishing(id, failure.message());
}

void Scheduler::HandleStall(uint64_t serial) {
  const LiveAttempt attempt = live_.at(serial);
  const Failure failure = MachineFailure(
      fmt::format("{} made no progress for {:.0f} s; if it is only slow, raise "
                  "--task-timeout",
                  NameOf(attempt.task, /*input=*/true),
                  (now_ - attempt.progressed).count()));
  timeline_.AddFailure(serial, failure);
  EndAttempt(serial, AttemptState::kFailed);
  AddFault(attempt.task, failure);
}

void Scheduler::Reopen(TaskId id) {
  actions_.chores.emplace_back(Discard{table_[id].result->attempt()});
  table_.stage(id.stage).Reopen(id.index);
}

void Scheduler::AddFault(TaskId id, Failure failure) {
  Setbacks& setbacks = table_[id].setbacks;
  const uint64_t skips_left = SkipsLeftFor(id);
  const Setbacks::Verdict verdict =
      setbacks.AddFault(failure, !failure.records().empty() && skips_left > 0);
  if (verdict == Setbacks::Verdict::kRetry) return;

  std::string summary = NameOf(id);
  const std::vector<BadRecord> confirmed = setbacks.Confirmed(failure);
  if (verdict == Setbacks::Verdict::kExhausted) {
    summary += fmt::format(" failed {} times", Setbacks::kMostFaults);
  } else if (confirmed.empty()) {
    summary += " failed twice at the same key";
  } else if (confirmed.size() <= skips_left) {
    CancelAttempts(id);  // They would not leave the records out.
    return table_.stage(id.stage).SkipRecords(id.index, confirmed);
  } else if (options_.skip_bad_records == 0) {
    summary += " failed twice at the same record (see --skip-bad-records)";
  } else {
    summary += fmt::format(" met a bad record beyond --skip-bad-records {}",
                           options_.skip_bad_records);
    failure.set_message(confirmed[skips_left].message());
  }
  FailJob({failure.kind() == Failure::FAULT ? absl::StatusCode::kAborted
                                            : absl::StatusCode::kUnavailable,
           Explain(summary, failure)});
}

// A remade map may skip again what its lost output had skipped.
uint64_t Scheduler::SkipsLeftFor(TaskId id) const {
  const TaskEntry& task = table_[id];
  const uint64_t used = table_.skipped() -
                        std::min(task.skipped, table_.skipped()) +
                        task.setbacks.skipped().size();
  return options_.skip_bad_records - std::min(used, options_.skip_bad_records);
}

void Scheduler::AddVanishing(TaskId id, const std::string& cause) {
  if (table_[id].setbacks.AddVanishing() == Setbacks::Verdict::kRetry) return;
  FailJob(absl::UnavailableError(
      fmt::format("{} was lost {} times: {}", NameOf(id, /*input=*/true),
                  Setbacks::kMostVanishings, cause)));
}

std::string Scheduler::PrefixOf(TaskId id) const {
  const JobSnapshot::Place place =
      table_.stages().at(id.stage).PlaceOf(id.index);
  JobSnapshot::Step step = DescribeStep(*plan_, place.step);
  step.repeats &= place.phase != JobSnapshot::kSetUp;
  return StepPrefix(step, place.round);
}

std::string Scheduler::NameOf(TaskId id, bool input) const {
  const StageTable& stage = table_.stages().at(id.stage);
  if (stage.stage().has_set_ups()) return PrefixOf(id) + "its set-up";
  std::string name = fmt::format("{}{} task {}", PrefixOf(id),
                                 PhaseName(stage.totals.place.phase), id.index);
  if (!input || !stage.stage().has_splits()) return name;
  const auto& pieces = stage.SplitOf(id.index).pieces();
  if (pieces.empty()) return name;
  return fmt::format(
      "{} ({}{})", name, pieces[0].name(),
      pieces.size() > 1 ? fmt::format(" and {} more", pieces.size() - 1) : "");
}

void Scheduler::FailJob(absl::Status error) {
  failed_ = true;
  actions_.chores.emplace_back(Fail{std::move(error)});
}

}  // namespace millrace
