#include "coordinator/schedule/pace.h"

#include <algorithm>

namespace millrace {
namespace {

constexpr size_t kFewestFinished = 3;
constexpr Seconds kShortestStraggler{1};
constexpr double kTimesTheMedian = 3;

double MedianOf(std::vector<double>& values) {
  const auto middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace

void Pace::AddFinished(Seconds took, uint64_t bytes) {
  seconds_.push_back(took.count());
  bytes_.push_back(bytes);
  if (seconds_.size() < next_update_) return;
  // Ever more rarely, which keeps the cost for each task constant.
  next_update_ = seconds_.size() + seconds_.size() / 16;
  median_seconds_ = MedianOf(seconds_);
  median_bytes_ = MedianOf(bytes_);
}

bool Pace::IsStraggler(Seconds running, uint64_t bytes) const {
  const double scale = std::max(1.0, bytes / std::max(1.0, median_bytes_));
  return seconds_.size() >= kFewestFinished && running >= kShortestStraggler &&
         running.count() >= kTimesTheMedian * median_seconds_ * scale;
}

}  // namespace millrace
