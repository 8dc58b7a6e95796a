// The operations that end a job's last chain.

#ifndef MILLRACE_PYTHON_RESULTS_H_
#define MILLRACE_PYTHON_RESULTS_H_

#include <memory>

#include "python/operations.h"

namespace millrace::python {

// `collect` writes blocks, each of which is its size in 8 bytes and then the
// cells of some values. The argument of `write` is a TextFormat of
// _interpreter.py.
std::unique_ptr<Operation> MakeResultWriter(const Recipe& recipe);

// The values of such cells, in a list.
Ref ValuesOfBlock(std::string_view cells);

}  // namespace millrace::python

#endif  // MILLRACE_PYTHON_RESULTS_H_
