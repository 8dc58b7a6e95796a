#include "coordinator/schedule/setbacks.h"

#include <fmt/core.h>

#include <algorithm>

namespace millrace {

Setbacks::Verdict Setbacks::AddFault(const Failure& failure,
                                     bool may_be_skipped) {
  if (failure.kind() == Failure::FAULT && !failure.has_key()) narrow_ = true;
  if (failure.kind() == Failure::FAULT &&
      (failure.has_record() || failure.has_key())) {
    std::string place =
        failure.has_record()
            ? fmt::format("record {} {}", failure.record().piece(),
                          failure.record().ordinal())
            : "key " + failure.key();
    if (std::ranges::count(places_, place) > 0) return Verdict::kRepeated;
    places_.push_back(std::move(place));
    if (may_be_skipped && places_.size() == 1) return Verdict::kRetry;
  }
  return ++faults_ < kMostFaults ? Verdict::kRetry : Verdict::kExhausted;
}

Setbacks::Verdict Setbacks::AddVanishing() {
  return ++vanishings_ < kMostVanishings ? Verdict::kRetry
                                         : Verdict::kExhausted;
}

void Setbacks::Skip(const Failure& failure) {
  SkippedRecord skip;
  *skip.mutable_record() = failure.record();
  skip.set_message(failure.message());
  skipped_.push_back(std::move(skip));
  faults_ = 0;
  places_.clear();
}

}  // namespace millrace
