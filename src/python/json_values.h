// The objects that json.loads would give, of JSON that the worker has checked.

#ifndef MILLRACE_PYTHON_JSON_VALUES_H_
#define MILLRACE_PYTHON_JSON_VALUES_H_

#include <string_view>

#include "python/objects.h"

namespace millrace::python {

// MR_PADDING bytes must follow `json`.
Ref MakeJsonValue(std::string_view json);

}  // namespace millrace::python

#endif  // MILLRACE_PYTHON_JSON_VALUES_H_
