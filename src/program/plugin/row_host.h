// The host's side of the ABI's functions for rows, for one task.

#ifndef MILLRACE_PROGRAM_PLUGIN_ROW_HOST_H_
#define MILLRACE_PROGRAM_PLUGIN_ROW_HOST_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "program/program.h"

namespace millrace {

class RowHost {
 public:
  RowHost(const Traits& traits, TaskContext& context)
      : traits_(traits), context_(context) {}

  // Both return the field's index. They refuse what the traits do not allow.
  absl::StatusOr<uint32_t> WantField(std::string_view name, uint32_t input);
  absl::StatusOr<uint32_t> WantCells(uint32_t input, const MrColumn* columns,
                                     size_t count);

  // Valid until the next call.
  absl::StatusOr<std::span<const MrBytes>> ColumnNames(uint32_t input);
  int64_t FindColumn(uint32_t input, std::string_view name) const;

  // Once the program is set up, it can ask for no more.
  void Close() { is_closed_ = true; }

 private:
  const Columns& ColumnsOf(uint32_t input) const;
  absl::StatusOr<uint32_t> Want(WantedField wanted);

  const Traits& traits_;
  TaskContext& context_;
  std::vector<MrBytes> names_;
  bool is_closed_ = false;
};

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_PLUGIN_ROW_HOST_H_
