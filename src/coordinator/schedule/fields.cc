#include "coordinator/schedule/fields.h"

namespace millrace {

bool NeedsSurvey(const Traits& traits, const StepSpec& spec) {
  // JSON lines can be copied as they are, unless their first column is needed.
  const bool names_columns = spec.rows().records() != InputFormat::JSONL ||
                             spec.delivery().kind() == Delivery::BY_KEY;
  return traits.takes_rows() &&
         (traits.column_need() == Traits::ALL_COLUMNS ||
          (traits.column_need() == Traits::TO_COPY && names_columns));
}

absl::Status FieldTally::Add(const Success& success) {
  for (const Sighting& sighting : success.sightings()) {
    const auto [place, is_new] = complaints_.try_emplace(
        {sighting.input(), sighting.field()}, sighting.complaint());
    if (sighting.complaint().empty()) place->second.clear();
  }
  return AddColumns(success.columns(), columns_);
}

absl::Status FieldTally::Check() const {
  for (const auto& [field, complaint] : complaints_) {
    if (!complaint.empty()) return absl::InvalidArgumentError(complaint);
  }
  return absl::OkStatus();
}

}  // namespace millrace
