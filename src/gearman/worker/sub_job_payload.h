// The payload of a sub-job: a line "KEY<TAB>VALUE" for each pair, in key order,
// escaped as in engine/format/pair_lines.h.

#ifndef MILLRACE_GEARMAN_WORKER_SUB_JOB_PAYLOAD_H_
#define MILLRACE_GEARMAN_WORKER_SUB_JOB_PAYLOAD_H_

#include <array>
#include <string>
#include <string_view>

#include "base/streams.h"
#include "engine/format/key_prefix.h"
#include "engine/format/pair_batch.h"

namespace millrace::gearman {

class SubJobWriter {
 public:
  explicit SubJobWriter(GroupSource& groups) : groups_(groups) {}

  // Whole groups, up to the first that reaches `bytes`; empty at the end.
  absl::StatusOr<std::string> Next(size_t bytes);

 private:
  GroupSource& groups_;
  Groups batch_ = {};
  size_t used_ = 0;  // Of the batch.
  bool ended_ = false;
};

// Malformed or unordered lines are kInvalidArgument. `payload` must outlive it.
class SubJobReader : public GroupSource {
 public:
  SubJobReader(std::string_view payload, PrefixRule prefix);

  absl::StatusOr<Groups> Next() override;

 private:
  absl::Status ReadLine(Pair& pair, uint8_t& starts);

  const PrefixRule prefix_;
  std::string_view unread_;
  std::string fields_;  // Unescaped and padded.
  char* next_field_ = fields_.data();
  std::string_view last_key_;
  size_t lines_ = 0;
  std::array<Pair, kBatchPairs> pairs_;
  std::array<uint8_t, kBatchPairs> starts_;
};

}  // namespace millrace::gearman

#endif  // MILLRACE_GEARMAN_WORKER_SUB_JOB_PAYLOAD_H_
