// The job server as a state machine: packets and time go in; replies, and
// changes for the queue file, come out. It has no socket, file, clock or lock.

#ifndef MILLRACE_GEARMAN_SERVER_JOB_TABLE_H_
#define MILLRACE_GEARMAN_SERVER_JOB_TABLE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "gearman/protocol/protocol.h"
#include "gearman/queue/queue_records.h"
#include "gearman/server/job.h"
#include "gearman/server/job_index.h"

namespace millrace::gearman {

struct TableOptions {
  std::string handle_prefix = "H:localhost";
  uint64_t first_id = 1;
  uint32_t tries = 25;      // A job fails when this many are lost; 0: never.
  bool exceptions = false;  // As if every client had asked for them.
  bool round_robin = false;
  bool durable = false;
  size_t most_unsent = SIZE_MAX;  // In all the outboxes together.
};

class JobTable {
 public:
  explicit JobTable(TableOptions options);

  // Events. A session must stay where it is until it is disconnected.
  void Restore(uint64_t id, const Submission& submission);
  void Advance(Clock::time_point now, uint64_t unix_seconds);
  void Connect(Session& session);
  void Handle(Session& session, const Packet& packet);
  // A packet of this type was too large to be read.
  void HandleOversized(Session& session, Type type);
  void Disconnect(Session& session);
  // While this is set, background jobs are refused with it.
  void set_storage_error(std::optional<std::string> error) {
    storage_error_ = std::move(error);
  }

  // Replies. They go to the sessions' outboxes.
  void SendError(Session& session, std::string_view code,
                 std::string_view text);
  void SendText(Session& session, std::string_view text);
  // A session with new replies; null when there are no more.
  Session* TakeNews();
  void MarkSent(Session& session, size_t count);
  size_t unsent_bytes() const { return unsent_bytes_; }
  // For the log.
  std::vector<std::string> TakeWarnings() {
    return std::exchange(warnings_, {});
  }

  // Changes to background jobs. Outboxes hold back the replies that depend on
  // them until they are released with the batch's number.
  bool has_changes() const { return has_changes_; }
  size_t change_bytes() const { return changes_.records.size(); }
  uint64_t batch_number() const { return batch_number_; }
  ChangeBatch TakeChanges();

  // See JobIndex.
  bool ShrinkIfDrained() { return jobs_.ShrinkIfDrained(); }

  // For the admin commands.
  const JobIndex& jobs() const { return jobs_; }
  const auto& functions() const { return functions_; }
  const auto& sessions() const { return sessions_; }
  Function* FindFunction(std::string_view name) const;
  Function& GetFunction(std::string_view name);
  // Cancels its queued jobs. Requires that it has no workers.
  void DropFunction(Session& asker, Function& function);
  Job* FindJob(std::string_view handle) const;
  void Cancel(Session& asker, Job& job);
  // Valid until the next call.
  std::string_view HandleOf(const Job& job);

 private:
  // requests.cc: what each packet means.
  void Submit(Session& client, const Submission& submission, bool background);
  void SetOption(Session& client, std::string_view option);
  void ReportStatus(Session& client, const Packet& packet);
  void AddAbility(Session& worker, std::string_view name, uint64_t timeout_ms);
  void RemoveAbility(Session& worker, Function* function);
  void RemoveAbilities(Session& worker);
  void Sleep(Session& worker);
  void Grab(Session& worker, Type type);
  void HandleWork(Session& worker, const Packet& packet);

  // job_table.cc: the life of a job, which is always either queued or running.
  Job& Create(uint64_t id, Function& function, const Submission& submission);
  void Enqueue(Job& job);
  void Dequeue(Job& job);
  void Assign(Job& job, Session& worker, std::chrono::milliseconds timeout);
  void Unassign(Job& job);
  void Retry(Job& job);
  void Fail(Job& job);
  void Disown(Job& job);
  void Remove(Job& job);
  void HoldForDisk(Session& session);
  bool MakeRoom(Session& session, size_t bytes);
  void Send(Session& session, Type type, Arguments args);
  void Broadcast(const Job& job, Type type, Arguments args);

  const TableOptions options_;
  uint64_t next_id_;
  std::string handle_;  // The prefix and its colon, then the last id asked for.
  Clock::time_point now_;
  uint64_t unix_seconds_ = 0;

  absl::flat_hash_map<std::string_view, std::unique_ptr<Function>> functions_;
  JobIndex jobs_;
  absl::flat_hash_set<Session*> sessions_;
  std::set<std::pair<Clock::time_point, uint64_t>> deadlines_;  // With job ids.
  std::set<std::pair<uint64_t, uint64_t>> not_yet_due_;

  std::vector<Session*> news_;
  size_t unsent_bytes_ = 0;
  std::vector<std::string> warnings_;

  ChangeBatch changes_;
  bool has_changes_ = false;
  uint64_t batch_number_ = 1;
  std::optional<std::string> storage_error_;
};

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_SERVER_JOB_TABLE_H_
