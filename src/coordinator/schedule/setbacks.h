// What has gone wrong with one task, and how much more it is allowed.

#ifndef MILLRACE_COORDINATOR_SCHEDULE_SETBACKS_H_
#define MILLRACE_COORDINATOR_SCHEDULE_SETBACKS_H_

#include <string>
#include <vector>

#include "proto/task.pb.h"

namespace millrace {

class Setbacks {
 public:
  static constexpr int kMostFaults = 4;
  // Far more, as a worker may die for reasons that have nothing to do with the
  // task.
  static constexpr int kMostVanishings = 25;

  enum class Verdict {
    kRetry,
    kRepeated,  // There was a fault at the same record or key before.
    kExhausted,
  };

  // If the record `may_be_skipped`, the first fault that names one is free, so
  // that there is an attempt left to confirm it.
  Verdict AddFault(const Failure& failure, bool may_be_skipped);
  Verdict AddVanishing();
  // Leaves the failure's record out from now on, and forgives the faults.
  void Skip(const Failure& failure);

  // Whether an attempt should find out which record it fails at.
  bool narrow() const { return narrow_; }
  const std::vector<SkippedRecord>& skipped() const { return skipped_; }

 private:
  int faults_ = 0;
  int vanishings_ = 0;
  bool narrow_ = false;
  std::vector<std::string> places_;  // Of the faults that had one.
  std::vector<SkippedRecord> skipped_;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SCHEDULE_SETBACKS_H_
