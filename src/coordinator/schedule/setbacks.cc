#include "coordinator/schedule/setbacks.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace millrace {
namespace {

std::string PlaceOf(const BadRecord& bad) {
  return fmt::format("record {} {}", bad.record().piece(),
                     bad.record().ordinal());
}

}  // namespace

Setbacks::Verdict Setbacks::AddFault(const Failure& failure,
                                     bool may_be_skipped) {
  std::vector<std::string> places;
  if (failure.kind() == Failure::FAULT) {
    narrow_ |= !failure.has_key();
    if (failure.has_key()) places.push_back("key " + failure.key());
    for (const BadRecord& bad : failure.records())
      places.push_back(PlaceOf(bad));
  }
  for (const std::string& place : places) {
    if (std::ranges::binary_search(places_, place)) return Verdict::kRepeated;
  }
  const bool is_free = may_be_skipped && places_.empty();
  places_.insert(places_.end(), places.begin(), places.end());
  std::ranges::sort(places_);
  return is_free || ++faults_ < kMostFaults ? Verdict::kRetry
                                            : Verdict::kExhausted;
}

Setbacks::Verdict Setbacks::AddVanishing() {
  return ++vanishings_ < kMostVanishings ? Verdict::kRetry
                                         : Verdict::kExhausted;
}

std::vector<BadRecord> Setbacks::Confirmed(const Failure& failure) const {
  std::vector<BadRecord> confirmed;
  for (const BadRecord& bad : failure.records()) {
    if (std::ranges::binary_search(places_, PlaceOf(bad)))
      confirmed.push_back(bad);
  }
  return confirmed;
}

void Setbacks::Skip(const std::vector<BadRecord>& records) {
  skipped_.insert(skipped_.end(), records.begin(), records.end());
  faults_ = 0;
  places_.clear();
}

}  // namespace millrace
