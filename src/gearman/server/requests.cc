// The half of JobTable that gives each kind of packet its meaning.

#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "gearman/server/job_table.h"

namespace millrace::gearman {
namespace {

constexpr bool kForeground = false;
constexpr bool kBackground = true;
constexpr size_t kLongestClientId = 127;

Submission PlainJob(const Packet& packet, Priority priority) {
  return {.function = packet.args[0],
          .unique = packet.args[1],
          .payload = packet.last,
          .priority = priority};
}

Submission EpochJob(const Packet& packet, uint64_t not_before) {
  Submission job = PlainJob(packet, kNormal);
  job.not_before = not_before;
  return job;
}

Submission ReduceJob(const Packet& packet) {
  Submission job = PlainJob(packet, kNormal);
  job.reducer = packet.args[2];
  return job;
}

// Some clients end a name with a NUL even when it is the last argument.
std::string_view Name(std::string_view arg) {
  return arg.substr(0, arg.find('\0'));
}

// The job that `worker` would get next, and the ability that it is for.
std::pair<Job*, size_t> NextJob(const Session& worker) {
  for (size_t priority = 0; priority < kPriorities; ++priority) {
    for (size_t i = worker.abilities.size(); i-- > 0;) {
      const Function& function = *worker.abilities[i].function;
      if (Job* job = function.ready[priority].front()) return {job, i};
    }
  }
  return {nullptr, 0};
}

}  // namespace

void JobTable::Handle(Session& session, const Packet& packet) {
  if (packet.magic != Magic::kRequest) {
    return SendError(session, "INVALID_MAGIC", "Request magic expected");
  }
  const std::string_view first = packet.args[0];
  switch (packet.type) {
    case Type::kSubmitJobHigh:
      return Submit(session, PlainJob(packet, kHigh), kForeground);
    case Type::kSubmitJob:
      return Submit(session, PlainJob(packet, kNormal), kForeground);
    case Type::kSubmitJobLow:
      return Submit(session, PlainJob(packet, kLow), kForeground);
    case Type::kSubmitReduceJob:
      return Submit(session, ReduceJob(packet), kForeground);
    case Type::kSubmitJobHighBg:
      return Submit(session, PlainJob(packet, kHigh), kBackground);
    case Type::kSubmitJobBg:
      return Submit(session, PlainJob(packet, kNormal), kBackground);
    case Type::kSubmitJobLowBg:
      return Submit(session, PlainJob(packet, kLow), kBackground);
    case Type::kSubmitReduceJobBg:
      return Submit(session, ReduceJob(packet), kBackground);
    case Type::kSubmitJobEpoch:
      if (const auto time = LeadingNumber(packet.args[2])) {
        return Submit(session, EpochJob(packet, *time), kBackground);
      }
      return SendError(session, "INVALID_PACKET", "The time is not a number");
    case Type::kGetStatus:
    case Type::kGetStatusUnique:
      return ReportStatus(session, packet);
    case Type::kOptionReq:
      return SetOption(session, Name(first));
    case Type::kEchoReq:
      return Send(session, Type::kEchoRes, {first});
    case Type::kSetClientId:
      session.client_id = Name(first).substr(0, kLongestClientId);
      return;

    case Type::kCanDo:
      return AddAbility(session, Name(first), 0);
    case Type::kCanDoTimeout:
      return AddAbility(session, first, LeadingNumber(packet.last).value_or(0));
    case Type::kCantDo:
      return RemoveAbility(session, FindFunction(Name(first)));
    case Type::kResetAbilities:
      return RemoveAbilities(session);
    case Type::kPreSleep:
      return Sleep(session);
    case Type::kGrabJob:
    case Type::kGrabJobUniq:
    case Type::kGrabJobAll:
      return Grab(session, packet.type);
    case Type::kWorkStatus:
    case Type::kWorkData:
    case Type::kWorkWarning:
    case Type::kWorkComplete:
    case Type::kWorkException:
    case Type::kWorkFail:
      return HandleWork(session, packet);

    default:
      return SendError(session, "INVALID_COMMAND", "Command not expected");
  }
}

void JobTable::HandleOversized(Session& session, Type type) {
  // Another try would only make the same result again.
  if ((type == Type::kWorkComplete || type == Type::kWorkData) &&
      session.assigned.size() == 1) {
    Job& job = **session.assigned.begin();
    Broadcast(job, Type::kWorkWarning,
              {HandleOf(job), "the result is over the server's --max-packet"});
    Fail(job);
  }
}

void JobTable::Submit(Session& client, const Submission& submission,
                      bool background) {
  if (submission.unique.size() > kLongestUnique ||
      submission.reducer.size() > kLongestUnique ||
      submission.function.size() > kLongestFunction) {
    return SendError(client, "ARGUMENT_TOO_LARGE",
                     "The function, unique or reducer is too long");
  }
  if (background && storage_error_) {
    return SendError(client, "QUEUE_ERROR", *storage_error_);
  }
  Function& function = GetFunction(submission.function);
  Job* job = jobs_.FindTwin(function, submission);
  if (job == nullptr) {
    const size_t limit = function.max_total[submission.priority];
    if (limit > 0 && function.total() >= limit) {
      return SendError(client, "QUEUE_ERROR", "The function's queue is full");
    }
    job = &Create(next_id_++, function, submission);
  }

  if (background) {
    if (!job->background() && options_.durable) {
      changes_.Add(job->id(), job->submission());
    }
    job->set_background(true);
    HoldForDisk(client);  // Even a twin may not be there yet.
  } else {
    job->mutable_activity().waiters.push_back(&client);
    client.awaited.insert(job);
  }
  Send(client, Type::kJobCreated, {HandleOf(*job)});
}

void JobTable::SetOption(Session& client, std::string_view option) {
  if (absl::EqualsIgnoreCase({option.data(), option.size()}, "exceptions")) {
    client.wants_exceptions = true;
  } else if (option == kRestartOption) {
    client.wants_restarts = true;
  } else {
    return SendError(client, "UNKNOWN_OPTION", "No such option");
  }
  Send(client, Type::kOptionRes, {option});
}

void JobTable::ReportStatus(Session& client, const Packet& packet) {
  const bool by_handle = packet.type == Type::kGetStatus;
  const std::string_view key = Name(packet.args[0]);
  const Job* job = by_handle ? FindJob(key) : jobs_.FindUnique(key);
  const Activity none;
  const Activity& activity = job ? job->activity() : none;
  const std::string fields = fmt::format(
      "{1:d}{0}{2:d}{0}{3}{0}{4}", '\0', job != nullptr,
      activity.worker != nullptr, activity.numerator, activity.denominator);
  if (by_handle) return Send(client, Type::kStatusRes, {key, fields});
  Send(client, Type::kStatusResUnique,
       {key, fields, fmt::to_string(activity.waiters.size())});
}

void JobTable::AddAbility(Session& worker, std::string_view name,
                          uint64_t timeout_ms) {
  if (name.size() > kLongestFunction) {
    return SendError(worker, "ARGUMENT_TOO_LARGE", "The function is too long");
  }
  // As in gearmand, no timeout is shorter than a second.
  const std::chrono::milliseconds timeout(
      timeout_ms == 0 ? 0 : std::clamp<uint64_t>(timeout_ms, 1000, UINT32_MAX));
  Function& function = GetFunction(name);
  const auto known = std::ranges::find(worker.abilities, &function,
                                       &Session::Ability::function);
  if (known != worker.abilities.end()) {
    known->timeout = timeout;
    return;
  }
  worker.abilities.push_back({&function, timeout});
  ++function.workers;
  if (worker.asleep) function.sleepers.insert(&worker);
}

void JobTable::RemoveAbility(Session& worker, Function* function) {
  const auto ability = std::ranges::find(worker.abilities, function,
                                         &Session::Ability::function);
  if (ability == worker.abilities.end()) return;
  worker.abilities.erase(ability);
  --function->workers;
  function->sleepers.erase(&worker);

  std::vector<Job*> given_up;
  for (Job* job : worker.assigned) {
    if (&job->function() == function) given_up.push_back(job);
  }
  std::ranges::sort(given_up, {}, &Job::id);
  for (Job* job : given_up) Retry(*job);
}

void JobTable::RemoveAbilities(Session& worker) {
  while (!worker.abilities.empty()) {
    RemoveAbility(worker, worker.abilities.back().function);
  }
}

void JobTable::Sleep(Session& worker) {
  worker.asleep = NextJob(worker).first == nullptr;
  if (!worker.asleep) return Send(worker, Type::kNoop, {});
  for (const Session::Ability& ability : worker.abilities) {
    ability.function->sleepers.insert(&worker);
  }
}

void JobTable::Grab(Session& worker, Type type) {
  worker.asleep = false;
  const auto [job, index] = NextJob(worker);
  if (job == nullptr) return Send(worker, Type::kNoJob, {});
  const auto ability = worker.abilities.begin() + index;
  Assign(*job, worker, ability->timeout);
  if (options_.round_robin) {
    std::rotate(worker.abilities.begin(), ability, ability + 1);
  }

  const std::string_view handle = HandleOf(*job);
  const std::string_view function = job->function().name;
  if (type == Type::kGrabJob) {
    Send(worker, Type::kJobAssign, {handle, function, job->payload()});
  } else if (type == Type::kGrabJobUniq || job->reducer().empty()) {
    Send(worker, Type::kJobAssignUniq,
         {handle, function, job->unique(), job->payload()});
  } else {
    Send(worker, Type::kJobAssignAll,
         {handle, function, job->unique(), job->reducer(), job->payload()});
  }
}

void JobTable::HandleWork(Session& worker, const Packet& packet) {
  const std::string_view handle = Name(packet.args[0]);
  Job* job = FindJob(handle);
  if (job == nullptr || job->activity().worker != &worker) {
    // A dying Perl handler sends both, and an error would kill its worker.
    if (packet.type == Type::kWorkFail && !handle.empty() &&
        handle == worker.last_exception) {
      return;
    }
    return SendError(worker, "JOB_NOT_FOUND", "This worker has no such job");
  }

  switch (packet.type) {
    case Type::kWorkFail:
      return Fail(*job);
    case Type::kWorkException:
      worker.last_exception = handle;
      for (Session* client : job->activity().waiters) {
        client->wants_exceptions ? Send(*client, packet.type, {packet.body})
                                 : Send(*client, Type::kWorkFail, {handle});
      }
      return Remove(*job);
    case Type::kWorkStatus:
      job->mutable_activity().numerator =
          LeadingNumber(packet.args[1]).value_or(0);
      job->mutable_activity().denominator =
          LeadingNumber(packet.args[2]).value_or(0);
      break;
    default:
      break;
  }
  Broadcast(*job, packet.type, {packet.body});
  if (packet.type == Type::kWorkComplete) Remove(*job);
}

}  // namespace millrace::gearman
