// The things that the job table relates: jobs, functions and sessions.

#ifndef MILLRACE_GEARMAN_SERVER_JOB_H_
#define MILLRACE_GEARMAN_SERVER_JOB_H_

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "gearman/protocol/outbox.h"
#include "gearman/protocol/submission.h"

namespace millrace::gearman {

using Clock = std::chrono::steady_clock;

struct Function;
struct Session;

// The part of a job's state that most queued background jobs do without.
struct Activity {
  absl::InlinedVector<Session*, 2> waiters;  // One per foreground submission.
  Session* worker = nullptr;
  std::optional<Clock::time_point> deadline;
  uint64_t not_before = 0;  // Not 0 while the job waits for its time.
  uint32_t lost_tries = 0;
  uint32_t numerator = 0;
  uint32_t denominator = 0;
  bool cancelled = false;
};

// One allocation, with the unique, the reducer and the payload after the
// members: a server may hold many millions.
class Job {
 public:
  static std::unique_ptr<Job> Create(uint64_t id, Function& function,
                                     const Submission& submission);
  static void operator delete(void* memory) { ::operator delete(memory); }

  uint64_t id() const { return id_; }
  Function& function() const { return function_; }
  Priority priority() const { return priority_; }
  std::string_view unique() const { return {text(), unique_size_}; }
  std::string_view reducer() const { return {unique().end(), reducer_size_}; }
  std::string_view payload() const { return {reducer().end(), payload_size_}; }
  Submission submission() const;

  bool background() const { return background_; }
  void set_background(bool background) { background_ = background; }

  const Activity& activity() const;
  Activity& mutable_activity();
  bool running() const { return activity().worker != nullptr; }
  // Whether anybody still wants it done.
  bool wanted() const { return background_ || !activity().waiters.empty(); }

 private:
  friend class JobQueue;

  Job(uint64_t id, Function& function, const Submission& submission);
  const char* text() const { return reinterpret_cast<const char*>(this + 1); }

  uint64_t id_;
  Function& function_;
  Job* previous_ = nullptr;
  Job* next_ = nullptr;
  std::unique_ptr<Activity> activity_;
  uint32_t payload_size_;
  uint8_t unique_size_;
  uint8_t reducer_size_;
  Priority priority_;
  bool background_ = false;
};

// First in, first out, linked through the jobs, which it does not own.
class JobQueue {
 public:
  Job* front() const { return front_; }
  void PushBack(Job& job);
  void Remove(Job& job);

 private:
  Job* front_ = nullptr;
  Job* back_ = nullptr;
};

struct Function {
  size_t total() const {
    return queued[kHigh] + queued[kNormal] + queued[kLow] + running;
  }

  std::string name;
  std::array<JobQueue, kPriorities> ready;
  std::array<size_t, kPriorities> queued = {};     // Ready or not yet due.
  std::array<size_t, kPriorities> max_total = {};  // 0: no limit.
  size_t running = 0;
  size_t workers = 0;
  absl::flat_hash_set<Session*> sleepers;  // Some may have woken since.
};

// A connection, which may be a client and a worker at once.
struct Session {
  struct Ability {
    Function* function;
    std::chrono::milliseconds timeout;  // 0: none.
  };

  int number = 0;  // With `address`, how `workers` lists it.
  std::string address;
  std::string client_id = "-";
  Outbox outbox;
  bool has_news = false;    // It is listed for JobTable::TakeNews.
  bool urgent = false;      // The news should not wait for more to join it.
  bool overflowed = false;  // A reply did not fit, so it must be closed.

  absl::flat_hash_set<Job*> awaited;
  bool wants_exceptions = false;
  bool wants_restarts = false;

  std::vector<Ability> abilities;  // The last has the first turn.
  absl::flat_hash_set<Job*> assigned;
  bool asleep = false;
  std::string last_exception;  // The handle of the job.
};

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_SERVER_JOB_H_
