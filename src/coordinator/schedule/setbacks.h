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

  // If its records `may_be_skipped`, the first fault that names any is free, so
  // that there is an attempt left to confirm them.
  Verdict AddFault(const Failure& failure, bool may_be_skipped);
  Verdict AddVanishing();

  // After kRepeated: the records of `failure` that have now failed twice.
  std::vector<BadRecord> Confirmed(const Failure& failure) const;
  // Leaves the records out from now on, and forgives the faults.
  void Skip(const std::vector<BadRecord>& records);

  // Whether an attempt should find out which record it fails at.
  bool narrow() const { return narrow_; }
  const std::vector<BadRecord>& skipped() const { return skipped_; }

 private:
  int faults_ = 0;
  int vanishings_ = 0;
  bool narrow_ = false;
  std::vector<std::string> places_;  // Of the faults so far; sorted.
  std::vector<BadRecord> skipped_;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SCHEDULE_SETBACKS_H_
