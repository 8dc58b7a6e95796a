// Whether the user's code can still change a value that was decoded for it.

#ifndef MILLRACE_PYTHON_SHARING_H_
#define MILLRACE_PYTHON_SHARING_H_

#include "python/objects.h"

namespace millrace::python {

// Whether no part of it can change.
bool IsFrozen(PyObject* value);

// Whether something besides its one owner refers to it, or to a part of it,
// that can change.
bool IsShared(PyObject* value);

}  // namespace millrace::python

#endif  // MILLRACE_PYTHON_SHARING_H_
