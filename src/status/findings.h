// What follows from a snapshot, for every display to say alike.

#ifndef MILLRACE_STATUS_FINDINGS_H_
#define MILLRACE_STATUS_FINDINGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "status/snapshot.h"

namespace millrace {

std::string_view PhaseName(JobSnapshot::Phase phase);

// What comes before a stage's phase in a message: "step 2 (sort): ",
// "step 1 (rank), round 7: ", or nothing in a job of one plain step.
std::string StepPrefix(const JobSnapshot::Step& step, uint32_t round);

// The first stage with tasks left; null while the job is planned or committed.
const JobSnapshot::StageTotals* CurrentStage(const JobSnapshot& job);

// The latest stage that reduces, if any.
const JobSnapshot::StageTotals* LastReduce(const JobSnapshot& job);

// Whether the job stands still until its user starts a worker.
bool NeedsWorker(const JobSnapshot& job);

struct Partition {
  uint64_t bytes = 0;  // So far.
  bool done = false;
};
// One for each task of LastReduce, in a detailed snapshot.
std::vector<Partition> Partitions(const JobSnapshot& job);

struct Skew {
  uint32_t partition;
  uint64_t bytes;
  uint64_t typical_bytes;  // The mean of the other finished partitions.
};
// The largest partition, if it is so much larger as to hold the job up.
std::optional<Skew> FindSkew(const std::vector<Partition>& partitions);

}  // namespace millrace

#endif  // MILLRACE_STATUS_FINDINGS_H_
