// A copy of a job's state at one moment: all that the displays may know.

#ifndef MILLRACE_STATUS_SNAPSHOT_H_
#define MILLRACE_STATUS_SNAPSHOT_H_

#include <array>
#include <cstdint>
#include <ctime>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "proto/task.pb.h"

namespace millrace {

// Times are seconds since the coordinator started. Texts may hold any bytes.
struct JobSnapshot {
  enum class State { kRunning, kSucceeded, kFailed, kInterrupted };

  struct PhaseTotals {
    uint32_t tasks = 0;  // 0: the job has no such phase.
    uint32_t done = 0;
    uint32_t running = 0;
    uint32_t retries = 0;
    uint64_t bytes = 0;  // For reduce, an estimate until the maps are done.
    uint64_t bytes_done = 0;
    double started = -1;  // Negative: not yet.
    double ended = -1;
    TaskStats stats;  // Summed over finished tasks.
  };

  struct Attempt {
    enum class State : uint8_t {
      kRunning,
      kSucceeded,
      kFailed,
      kVanished,
      kCancelled
    };
    Phase phase = PHASE_MAP;
    uint32_t task = 0;
    State state = State::kRunning;
    bool backup = false;  // Started beside a live attempt at the same task.
    uint32_t host = 0;    // An index into `hosts`.
    double started = 0;
    double ended = -1;
    uint64_t bytes_in = 0;  // So far. A finished reduce's is its partition's.
  };

  struct FailedAttempt {
    uint32_t attempt = 0;  // An index into `attempts`.
    std::string message;
    std::string stderr_tail;
  };

  State state = State::kRunning;
  std::string program;
  std::string output_dir;
  std::string worker_command;  // How to start a worker; empty under mrrun.
  std::string error;
  std::string job_id;
  std::string task_status;  // The latest status that a running task set.
  std::time_t date = 0;     // When the coordinator started.
  double elapsed = 0;
  uint32_t idle_workers = 0;
  uint64_t skipped_records = 0;
  uint64_t hidden_inputs = 0;  // Files and folders that walks left out.
  std::array<PhaseTotals, Phase_ARRAYSIZE> phases;
  std::map<std::string, int64_t> counters;

  // Filled in only for a detailed snapshot.
  std::vector<std::string> hosts;
  std::vector<Attempt> attempts;
  std::vector<FailedAttempt> failures;
};

// Called on the display's own threads; it may wait for the scheduler.
using SnapshotSource = std::function<JobSnapshot(bool detailed)>;

}  // namespace millrace

#endif  // MILLRACE_STATUS_SNAPSHOT_H_
