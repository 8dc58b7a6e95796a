#include "gearman/server/job_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.h"

namespace millrace::gearman {

JobTable::JobTable(TableOptions options)
    : options_(std::move(options)),
      next_id_(options_.first_id),
      handle_(options_.handle_prefix + ':') {}

void JobTable::Restore(uint64_t id, const Submission& submission) {
  Create(id, GetFunction(submission.function), submission).set_background(true);
  next_id_ = std::max(next_id_, id + 1);
}

void JobTable::Advance(Clock::time_point now, uint64_t unix_seconds) {
  now_ = now;
  unix_seconds_ = unix_seconds;
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    Retry(*jobs_.Find(deadlines_.begin()->second));
  }
  while (!not_yet_due_.empty() && not_yet_due_.begin()->first <= unix_seconds) {
    Job& job = *jobs_.Find(not_yet_due_.begin()->second);
    Dequeue(job);
    job.mutable_activity().not_before = 0;
    Enqueue(job);
  }
}

void JobTable::Connect(Session& session) {
  session.wants_exceptions = options_.exceptions;
  sessions_.insert(&session);
}

void JobTable::Disconnect(Session& session) {
  for (Job* job : std::exchange(session.awaited, {})) {
    auto& waiters = job->mutable_activity().waiters;
    waiters.erase(std::remove(waiters.begin(), waiters.end(), &session),
                  waiters.end());
    if (!job->wanted() && !job->running()) Remove(*job);
  }
  RemoveAbilities(session);
  if (session.has_news) std::erase(news_, &session);
  unsent_bytes_ -= session.outbox.size();
  sessions_.erase(&session);
}

Function* JobTable::FindFunction(std::string_view name) const {
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : found->second.get();
}

Function& JobTable::GetFunction(std::string_view name) {
  if (Function* known = FindFunction(name)) return *known;
  auto function = std::make_unique<Function>();
  function->name = name;
  const std::string_view key = function->name;
  return *(functions_[key] = std::move(function));
}

void JobTable::DropFunction(Session& asker, Function& function) {
  if (function.total() > 0) {
    for (Job* job : jobs_.All()) {
      if (&job->function() == &function) Cancel(asker, *job);
    }
  }
  functions_.erase(functions_.find(function.name));
}

std::string_view JobTable::HandleOf(const Job& job) {
  const fmt::format_int id(job.id());
  handle_.resize(options_.handle_prefix.size() + 1);
  return handle_.append(id.data(), id.size());
}

// The id alone decides, so a handle outlives a change of host name.
Job* JobTable::FindJob(std::string_view handle) const {
  const size_t colon = handle.rfind(':');
  if (colon == std::string_view::npos) return nullptr;
  const auto id = LeadingNumber(handle.substr(colon + 1));
  return id ? jobs_.Find(*id) : nullptr;
}

Job& JobTable::Create(uint64_t id, Function& function,
                      const Submission& submission) {
  Job& job = jobs_.Add(Job::Create(id, function, submission));
  if (submission.not_before > unix_seconds_) {
    job.mutable_activity().not_before = submission.not_before;
  }
  Enqueue(job);
  return job;
}

void JobTable::Enqueue(Job& job) {
  Function& function = job.function();
  ++function.queued[job.priority()];
  if (const uint64_t not_before = job.activity().not_before) {
    not_yet_due_.emplace(not_before, job.id());
    return;
  }
  function.ready[job.priority()].PushBack(job);
  if (function.sleepers.empty()) return;
  for (Session* worker : function.sleepers) {
    if (std::exchange(worker->asleep, false)) Send(*worker, Type::kNoop, {});
  }
  function.sleepers.clear();
}

void JobTable::Dequeue(Job& job) {
  --job.function().queued[job.priority()];
  if (const uint64_t not_before = job.activity().not_before) {
    not_yet_due_.erase({not_before, job.id()});
  } else {
    job.function().ready[job.priority()].Remove(job);
  }
}

void JobTable::Assign(Job& job, Session& worker,
                      std::chrono::milliseconds timeout) {
  Dequeue(job);
  Activity& activity = job.mutable_activity();
  activity.worker = &worker;
  worker.assigned.insert(&job);
  ++job.function().running;
  if (timeout.count() > 0) {
    activity.deadline = now_ + timeout;
    deadlines_.emplace(*activity.deadline, job.id());
  }
}

void JobTable::Unassign(Job& job) {
  Activity& activity = job.mutable_activity();
  std::exchange(activity.worker, nullptr)->assigned.erase(&job);
  --job.function().running;
  if (activity.deadline) deadlines_.erase({*activity.deadline, job.id()});
  activity.deadline.reset();
  activity.numerator = activity.denominator = 0;
}

// The job's worker has gone, given it up or run out of time.
void JobTable::Retry(Job& job) {
  if (!job.wanted()) return Remove(job);
  if (++job.mutable_activity().lost_tries == options_.tries) {
    warnings_.push_back(fmt::format(
        "job {} of {} has failed: it lost its worker or timed out {} times",
        HandleOf(job), Quoted(job.function().name), options_.tries));
    return Fail(job);
  }
  for (Session* client : job.activity().waiters) {
    if (client->wants_restarts) {
      Send(*client, Type::kWorkWarning, {HandleOf(job), kRestartOption});
    }
  }
  Unassign(job);
  Enqueue(job);
}

void JobTable::Fail(Job& job) {
  Broadcast(job, Type::kWorkFail, {HandleOf(job)});
  Remove(job);
}

void JobTable::Cancel(Session& asker, Job& job) {
  if (job.background()) HoldForDisk(asker);
  if (!job.running()) return Fail(job);
  // It stays, so that its worker can finish without an error.
  Broadcast(job, Type::kWorkFail, {HandleOf(job)});
  Disown(job);
  jobs_.ForgetUnique(job);
  job.mutable_activity().cancelled = true;
}

// Parts the job from its waiters and from the queue file.
void JobTable::Disown(Job& job) {
  if (!job.activity().waiters.empty()) {
    for (Session* client : job.activity().waiters) client->awaited.erase(&job);
    job.mutable_activity().waiters.clear();
  }
  if (job.background() && options_.durable) {
    changes_.Remove(job.id(), job.submission());
    has_changes_ = true;
  }
  job.set_background(false);
}

void JobTable::Remove(Job& job) {
  Disown(job);
  job.running() ? Unassign(job) : Dequeue(job);
  jobs_.Destroy(job);
}

void JobTable::HoldForDisk(Session& session) {
  if (!options_.durable) return;
  session.outbox.HoldFor(batch_number_);
  has_changes_ = true;
}

ChangeBatch JobTable::TakeChanges() {
  ++batch_number_;
  has_changes_ = false;
  return std::exchange(changes_, {});
}

bool JobTable::MakeRoom(Session& session, size_t bytes) {
  // Small replies always fit, so that others are served whatever one hoards.
  constexpr size_t kSmall = 1 << 10;
  if (!std::exchange(session.has_news, true)) news_.push_back(&session);
  if (bytes > kSmall && unsent_bytes_ + bytes > options_.most_unsent) {
    session.overflowed = true;
  }
  if (session.overflowed) return false;
  unsent_bytes_ += bytes;
  return true;
}

void JobTable::Send(Session& session, Type type, Arguments args) {
  // A client with many jobs to go loses nothing by getting results in batches.
  constexpr size_t kManyJobs = 8;
  session.urgent |=
      type != Type::kWorkComplete || session.awaited.size() <= kManyJobs;
  if (MakeRoom(session, EncodedSize(args))) {
    Encode(Magic::kResponse, type, args, session.outbox.tail());
  }
}

void JobTable::Broadcast(const Job& job, Type type, Arguments args) {
  for (Session* client : job.activity().waiters) Send(*client, type, args);
}

void JobTable::SendError(Session& session, std::string_view code,
                         std::string_view text) {
  Send(session, Type::kError, {code, text});
}

void JobTable::SendText(Session& session, std::string_view text) {
  session.urgent = true;
  if (MakeRoom(session, text.size())) session.outbox.tail() += text;
}

Session* JobTable::TakeNews() {
  if (news_.empty()) return nullptr;
  Session* session = news_.back();
  news_.pop_back();
  session->has_news = false;
  return session;
}

void JobTable::MarkSent(Session& session, size_t count) {
  session.outbox.MarkSent(count);
  unsent_bytes_ -= count;
}

}  // namespace millrace::gearman
