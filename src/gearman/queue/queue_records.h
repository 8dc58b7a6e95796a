// Changes to the set of background jobs, as the queue file records them.

#ifndef MILLRACE_GEARMAN_QUEUE_QUEUE_RECORDS_H_
#define MILLRACE_GEARMAN_QUEUE_QUEUE_RECORDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gearman/protocol/submission.h"

namespace millrace::gearman {

// The size of the record that removes a job.
inline constexpr size_t kRemovalBytes = 26;

// A number of jobs, and the size of the records that added them.
struct JobTally {
  JobTally& operator+=(const JobTally& other);
  JobTally& operator-=(const JobTally& other);

  uint64_t jobs = 0;
  uint64_t bytes = 0;
};

// Records that go to disk together.
struct ChangeBatch {
  void Add(uint64_t id, const Submission& job);
  void Remove(uint64_t id, const Submission& job);
  void Append(ChangeBatch later);
  // Leaves only the jobs that it adds and does not remove, and returns the
  // removals of earlier jobs.
  ChangeBatch TakeRemovals();

  std::string records;
  JobTally added;
  JobTally removed;
};

struct Record {
  uint64_t id = 0;
  std::optional<Submission> added;  // Absent if the job was removed.
  std::string_view bytes;           // The whole record.
};

// The record that `records` starts with, unless that is malformed.
std::optional<Record> ParseRecord(std::string_view records);
// All those of a batch.
std::vector<Record> RecordsOf(const ChangeBatch& batch);

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_QUEUE_QUEUE_RECORDS_H_
