// What the tasks of a stage, taken together, say about a table's fields.

#ifndef MILLRACE_COORDINATOR_SCHEDULE_FIELDS_H_
#define MILLRACE_COORDINATOR_SCHEDULE_FIELDS_H_

#include <map>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "proto/task.pb.h"
#include "records/rows/column_survey.h"

namespace millrace {

// Whether a step must find the columns of its input before it maps.
bool NeedsSurvey(const Traits& traits, const StepSpec& spec);

// Takes each task's success, in order.
class FieldTally {
 public:
  absl::Status Add(const Success& success);

  // Refuses a field that the tasks looked for, and none found.
  absl::Status Check() const;

  const ColumnsByInput& columns() const { return columns_; }

 private:
  ColumnsByInput columns_;
  // By input and field. It is empty once the field is found.
  std::map<std::pair<uint32_t, std::string>, std::string> complaints_;
};

}  // namespace millrace

#endif  // MILLRACE_COORDINATOR_SCHEDULE_FIELDS_H_
