// Runs one task in the interpreter.

#ifndef MILLRACE_PYTHON_TASK_H_
#define MILLRACE_PYTHON_TASK_H_

#include "python/link.h"
#include "python/objects.h"

namespace millrace::python {

// `task` is a Task of _interpreter.py. Sends all the output, but not the last
// signal. Throws TaskDropped, and PythonError for what is no fault of a record.
void RunTask(PyObject* task, Link& link);

}  // namespace millrace::python

#endif  // MILLRACE_PYTHON_TASK_H_
