// The scheduler when things go wrong: what to retry, skip, remake or give up.

#include <fmt/core.h>

#include "coordinator/schedule/scheduler.h"

namespace millrace {
namespace {

// Such as "map task 3" or "reduce task 0".
std::string NameOf(TaskId id) {
  constexpr std::array kPhases = {"sample", "map", "reduce"};
  return fmt::format("{} task {}", kPhases[id.phase], id.index);
}

// The name, and what the task reads.
std::string Describe(const Plan& plan, TaskId id) {
  if (id.phase == PHASE_REDUCE) return NameOf(id);
  const auto& pieces = SplitOf(plan, id).pieces();
  if (pieces.empty()) return NameOf(id);
  return fmt::format(
      "{} ({}{})", NameOf(id), pieces[0].name(),
      pieces.size() > 1 ? fmt::format(" and {} more", pieces.size() - 1) : "");
}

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
  if (failure.kind() == Failure::CANCELLED) {
    return EndAttempt(serial, AttemptState::kCancelled);
  }
  timeline_.AddFailure(serial, failure);
  if (failure.kind() == Failure::FAULT && id.phase == PHASE_SAMPLE) {
    // Bounds only balance the output. A map will meet the same fault, and
    // unlike a sample can tell at which record.
    return Succeed(serial, {}, "");
  }
  EndAttempt(serial, AttemptState::kFailed);
  switch (failure.kind()) {
    case Failure::BAD_INPUT:
      return FailJob(absl::InvalidArgumentError(failure.message()));
    case Failure::LOST_MAP_OUTPUT:
      return HandleLostMap(serial, failure, unreachable);
    default:
      return AddFault(id, failure);
  }
}

// The reduce that found out is not to blame, so the setback is the map's.
void Scheduler::HandleLostMap(uint64_t reader, const Failure& failure,
                              bool unreachable) {
  const TaskId id = {PHASE_MAP, failure.lost_map()};
  if (!table_[id].done || reader < table_[id].first_reader)
    return;  // Old news.
  const std::string server = table_[id].result->location().server;
  if (!unreachable || server.empty()) {
    Reopen(id);
    return AddFault(id, failure);
  }
  for (uint32_t i = 0; table_.Has({PHASE_MAP, i}); ++i) {
    const TaskEntry& map = table_[{PHASE_MAP, i}];
    if (map.done && map.result->location().server == server)
      Reopen({PHASE_MAP, i});
  }
  AddVanishing(id, failure.message());
}

void Scheduler::HandleStall(uint64_t serial) {
  const LiveAttempt attempt = live_.at(serial);
  const Failure failure = MachineFailure(fmt::format(
      "{} made no progress for {:.0f} s; if it is only slow, raise "
      "--task-timeout",
      Describe(*plan_, attempt.task), (now_ - attempt.progressed).count()));
  timeline_.AddFailure(serial, failure);
  EndAttempt(serial, AttemptState::kFailed);
  AddFault(attempt.task, failure);
}

void Scheduler::Reopen(TaskId id) {
  actions_.chores.emplace_back(Discard{table_[id].result->attempt()});
  table_.Reopen(id);
}

void Scheduler::AddFault(TaskId id, const Failure& failure) {
  const bool may_skip = failure.has_record() && SkipsLeftFor(id) > 0;
  const Setbacks::Verdict verdict =
      table_[id].setbacks.AddFault(failure, may_skip);
  if (verdict == Setbacks::Verdict::kRetry) return;
  std::string summary = NameOf(id);
  if (verdict == Setbacks::Verdict::kExhausted) {
    summary += fmt::format(" failed {} times", Setbacks::kMostFaults);
  } else if (!failure.has_record()) {
    summary += " failed twice at the same key";
  } else if (may_skip) {
    CancelAttempts(id);  // They would not leave the record out.
    return table_.SkipRecord(id, failure);
  } else if (options_.skip_bad_records == 0) {
    summary += " failed twice at the same record (see --skip-bad-records)";
  } else {
    summary += fmt::format(" met a bad record beyond --skip-bad-records {}",
                           options_.skip_bad_records);
  }
  FailJob({failure.kind() == Failure::FAULT ? absl::StatusCode::kAborted
                                            : absl::StatusCode::kUnavailable,
           Explain(summary, failure)});
}

// A remade map may skip again what its lost output had skipped.
uint64_t Scheduler::SkipsLeftFor(TaskId id) const {
  const uint64_t elsewhere = table_.skipped() - table_[id].skipped;
  return options_.skip_bad_records - elsewhere -
         table_[id].setbacks.skipped().size();
}

void Scheduler::AddVanishing(TaskId id, const std::string& cause) {
  if (table_[id].setbacks.AddVanishing() == Setbacks::Verdict::kRetry) return;
  FailJob(absl::UnavailableError(
      fmt::format("{} was lost {} times: {}", Describe(*plan_, id),
                  Setbacks::kMostVanishings, cause)));
}

void Scheduler::FailJob(absl::Status error) {
  failed_ = true;
  actions_.chores.emplace_back(Fail{std::move(error)});
}

}  // namespace millrace
