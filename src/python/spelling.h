// Objects as the text of a result: JSON, and the cells of CSV.

#ifndef MILLRACE_PYTHON_SPELLING_H_
#define MILLRACE_PYTHON_SPELLING_H_

#include <string_view>

#include "program/python/wire.h"
#include "python/objects.h"

namespace millrace::python {

// NaN is null, as readers take no other word for it.
void AppendJson(PyObject* value, wire::Buffer& out);

// As Python's csv would, but a container is JSON.
void AppendCell(PyObject* value, std::string_view separator, wire::Buffer& out);

// A str as it is, and anything else as str() spells it.
void AppendText(PyObject* value, wire::Buffer& out);

}  // namespace millrace::python

#endif  // MILLRACE_PYTHON_SPELLING_H_
