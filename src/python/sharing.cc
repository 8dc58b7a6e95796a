#include "python/sharing.h"

namespace millrace::python {
namespace {

bool IsScalar(PyObject* value) {
  static PyObject* const enum_type = Helper("EnumMeta");
  return PyLong_CheckExact(value) || PyUnicode_CheckExact(value) ||
         PyFloat_CheckExact(value) || PyBytes_CheckExact(value) ||
         PyBool_Check(value) || value == Py_None || PyType_Check(value) ||
         reinterpret_cast<PyObject*>(Py_TYPE(Py_TYPE(value))) == enum_type;
}

// A value that is deeper counts as shared.
constexpr int kDeepestLook = 100;

bool IsSharedAt(PyObject* value, int depth) {
  if (IsFrozen(value)) return false;
  if (Py_REFCNT(value) > 1 || depth == kDeepestLook) return true;
  if (PyTuple_Check(value) || PyList_Check(value)) {
    for (Py_ssize_t i = 0; i < Py_SIZE(value); ++i) {
      PyObject* const item =
          PyTuple_Check(value) ? At(value, i) : PyList_GetItem(value, i);
      if (IsSharedAt(item, depth + 1)) return true;
    }
  } else if (PyDict_Check(value)) {
    PyObject* item = nullptr;
    for (Py_ssize_t at = 0; PyDict_Next(value, &at, nullptr, &item) != 0;) {
      if (IsSharedAt(item, depth + 1)) return true;
    }
  }
  return false;
}

}  // namespace

bool IsFrozen(PyObject* value) {
  if (!PyTuple_CheckExact(value)) return IsScalar(value);
  for (Py_ssize_t i = 0; i < Py_SIZE(value); ++i) {
    if (!IsFrozen(At(value, i))) return false;
  }
  return true;
}

bool IsShared(PyObject* value) { return IsSharedAt(value, 0); }

}  // namespace millrace::python
