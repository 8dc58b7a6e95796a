// Puts a task's input into cells for the interpreter; see wire.h.

#ifndef MILLRACE_PROGRAM_PYTHON_PYTHON_INPUT_H_
#define MILLRACE_PROGRAM_PYTHON_PYTHON_INPUT_H_

#include <vector>

#include "base/streams.h"
#include "base/wanted_fields.h"
#include "program/python/wire.h"
#include "proto/job.pb.h"

namespace millrace {

// What AddChunk needs of each row.
std::vector<WantedField> FieldsWantedBy(const PythonStep& step);

// Refuses a header that a dict cannot hold.
absl::Status AddChunk(const Chunk& chunk, const PythonStep& step,
                      wire::Buffer& out);

// Adds about a batch, or nothing at the end.
absl::Status AddGroups(GroupSource& groups, bool with_keys, wire::Buffer& out);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_PYTHON_PYTHON_INPUT_H_
