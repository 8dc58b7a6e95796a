// Changes to the set of background jobs, as the queue file records them.

#ifndef MILLRACE_GEARMAN_QUEUE_RECORDS_H_
#define MILLRACE_GEARMAN_QUEUE_RECORDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "gearman/submission.h"

namespace millrace::gearman {

// Records that go to disk together.
struct ChangeBatch {
  void Add(uint64_t id, const Submission& job);
  void Remove(uint64_t id, const Submission& job);

  std::string records;
  uint64_t dead_bytes = 0;  // How much of the file these make useless.
};

struct Record {
  uint64_t id = 0;
  std::optional<Submission> added;  // Absent if the job was removed.
  std::string_view bytes;           // The whole record.
};

// The record that `records` starts with, unless that is malformed.
std::optional<Record> ParseRecord(std::string_view records);

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_QUEUE_RECORDS_H_
