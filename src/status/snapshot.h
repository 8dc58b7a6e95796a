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

  // What a stage's tasks do.
  enum Phase : uint8_t { kSetUp, kSample, kMap, kReduce, kCopy, kPhases };

  // What a stage, or an attempt, belongs to.
  struct Place {
    bool operator==(const Place&) const = default;

    uint32_t step = 0;  // An index into `steps`.
    uint32_t round = 1;
    Phase phase = kMap;
  };

  struct Step {
    std::string number;  // Such as "2". Empty in a job of one plain step.
    std::string program;
    bool repeats = false;
  };

  struct StageTotals {
    Place place;
    uint32_t tasks = 0;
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
    Place place;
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
  std::string program;  // Those of all the steps.
  std::string output_dir;
  std::string output_files = "mr-out-*";  // In it. Empty if it is no folder.
  std::string worker_command;  // How to start a worker; empty under mrrun.
  std::string error;
  std::string job_id;
  std::string task_status;  // The latest status that a running task set.
  std::time_t date = 0;     // When the coordinator started.
  double elapsed = 0;
  uint32_t idle_workers = 0;
  uint64_t skipped_records = 0;
  uint64_t hidden_inputs = 0;  // Files and folders that walks left out.
  std::vector<Step> steps;
  // In the order of their steps. Of a step that repeats, the latest round's.
  std::vector<StageTotals> stages;
  std::array<StageTotals, kPhases> phases;  // Summed over steps and rounds.
  TaskStats input;                          // Of the job's first maps.
  std::map<std::string, int64_t> counters;
  std::map<std::string, int64_t> last_round;  // The counters of loops alone.

  // Filled in only for a detailed snapshot.
  std::vector<std::string> hosts;
  std::vector<Attempt> attempts;
  std::vector<FailedAttempt> failures;
};

// Called on the display's own threads; it may wait for the scheduler.
using SnapshotSource = std::function<JobSnapshot(bool detailed)>;

}  // namespace millrace

#endif  // MILLRACE_STATUS_SNAPSHOT_H_
