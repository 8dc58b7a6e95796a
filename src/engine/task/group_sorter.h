// Pairs in, groups in key order out, within one process: the reduce side of
// the engine.

#ifndef MILLRACE_ENGINE_TASK_GROUP_SORTER_H_
#define MILLRACE_ENGINE_TASK_GROUP_SORTER_H_

#include <cstdint>
#include <memory>
#include <string>

#include "base/streams.h"
#include "base/workspace.h"
#include "program/program.h"

namespace millrace {

class GroupSorter : public PairSink, public GroupSource {
 public:
  // Map output has been through a Collector already, and may hold lists.
  enum class Input { kFromMap, kMapOutput };

  // Stays within `memory` by spilling to unnamed files in `spill_dir`. Applies
  // the program's built-in combiner or Merge, if any. Add everything before the
  // first Next. A key's values keep their order.
  static std::unique_ptr<GroupSorter> Create(Program& program,
                                             const TaskContext& context,
                                             Memory memory,
                                             const std::string& spill_dir,
                                             Input input = Input::kFromMap);

  virtual uint64_t pairs_read() const = 0;
  virtual uint64_t bytes_spilled() const = 0;
};

}  // namespace millrace

#endif  // MILLRACE_ENGINE_TASK_GROUP_SORTER_H_
