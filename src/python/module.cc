// The module millrace._native. _native.pyi describes its functions.

#include <sys/mman.h>

#include <exception>
#include <memory>
#include <new>
#include <string>

#include "python/link.h"
#include "python/objects.h"
#include "python/results.h"
#include "python/sharing.h"
#include "python/task.h"
#include "python/value_codec.h"

namespace millrace::python {
namespace {

constexpr char kLinkName[] = "millrace._native.Link";

// Lets no C++ exception into Python. A dropped task gives False.
template <Ref (*kFunction)(PyObject*)>
PyObject* Exported(PyObject* /*module*/, PyObject* arguments) {
  try {
    return kFunction(arguments).release();
  } catch (const PythonError&) {
    return nullptr;
  } catch (const TaskDropped&) {
    return Py_NewRef(Py_False);
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
    return nullptr;
  }
}

Link& LinkIn(PyObject* capsule) {
  void* const link = PyCapsule_GetPointer(capsule, kLinkName);
  if (link == nullptr) throw PythonError();
  return *static_cast<Link*>(link);
}

Ref Connect(PyObject* arguments) {
  Link::Files files = {};
  if (PyArg_ParseTuple(arguments, "iiiii", &files.from_worker, &files.to_worker,
                       &files.input, &files.output, &files.position) == 0) {
    throw PythonError();
  }
  return Ref(PyCapsule_New(std::make_unique<Link>(files).release(), kLinkName,
                           [](PyObject* capsule) { delete &LinkIn(capsule); }));
}

Ref AwaitTask(PyObject* link) {
  std::optional<wire::CellReader> cells = LinkIn(link).AwaitTask();
  Ref texts(PyList_New(0));
  while (cells && !cells->ended())
    Check(PyList_Append(texts.get(), MakeBytes(cells->Next().bytes).get()));
  return texts;
}

Ref Run(PyObject* arguments) {
  RunTask(At(arguments, 1), LinkIn(At(arguments, 0)));
  return Ref::To(Py_True);
}

Ref Finish(PyObject* arguments) {
  Link& link = LinkIn(At(arguments, 0));
  ForEach(At(arguments, 1), [&](PyObject* counter) {
    link.output().AddCell(wire::kText, BytesOf(At(counter, 0)));
    AddValueCell(At(counter, 1), link.output());
  });
  link.Send(wire::Signal::kDone);
  return Ref::To(Py_True);
}

Ref Refuse(PyObject* arguments) {
  Link& link = LinkIn(At(arguments, 0));
  link.output().Truncate();
  link.output().AddCell(wire::kText, BytesOf(At(arguments, 1)));
  link.output().AddCell(wire::kText, "");
  link.Ask(wire::Signal::kRefusal);
  return Ref::To(Py_True);
}

Ref Pulse(PyObject* link) {
  LinkIn(link).Pulse();
  return Ref::To(Py_None);
}

// The collector would look at each new container again and again.
Ref Decode(PyObject* block) {
  std::string padded(BytesOf(block));
  padded.append(MR_PADDING, '\0');
  const std::unique_ptr<void, void (*)(void*)> resume_collector(
      PyGC_Disable() != 0 ? block : nullptr, [](void*) { PyGC_Enable(); });
  return ValuesOfBlock({padded.data(), padded.size() - MR_PADDING});
}

Ref Encode(PyObject* values) {
  wire::Buffer cells;
  ForEach(values, [&](PyObject* value) { AddValueCell(value, cells); });
  return MakeBytes(cells.view());
}

Ref AreFrozen(PyObject* list) {
  for (Py_ssize_t i = 0; i < Py_SIZE(list); ++i) {
    if (!IsFrozen(PyList_GetItem(list, i))) return Ref::To(Py_False);
  }
  return Ref::To(Py_True);
}

Ref SharedValues(PyObject* arguments) {
  PyObject* const list = PyDict_GetItem(At(arguments, 0), At(arguments, 1));
  if (Py_REFCNT(list) > 1) return Ref::To(Py_None);
  Ref shared(PyDict_New());
  for (Py_ssize_t i = 0; i < Py_SIZE(list); ++i) {
    if (PyObject* const value = PyList_GetItem(list, i); IsShared(value))
      Check(PyDict_SetItem(shared.get(), Ref(PyLong_FromSsize_t(i)).get(),
                           value));
  }
  return shared;
}

Ref MemoryFile(PyObject* /*nothing*/) {
  const int fd = memfd_create("millrace-job", MFD_CLOEXEC);
  return Ref(fd < 0 ? PyErr_SetFromErrno(PyExc_OSError) : PyLong_FromLong(fd));
}

Ref MakeRow(PyObject* arguments) {
  PyObject* const names = At(arguments, 0);
  PyObject* const cells = At(arguments, 1);
  Ref row(PyDict_New());
  for (Py_ssize_t i = 0; i < Py_SIZE(names); ++i)
    Check(PyDict_SetItem(row.get(), At(names, i), At(cells, i)));
  return row;
}

PyMethodDef functions[] = {
    {"connect", Exported<Connect>, METH_VARARGS, nullptr},
    {"await_task", Exported<AwaitTask>, METH_O, nullptr},
    {"run", Exported<Run>, METH_VARARGS, nullptr},
    {"finish", Exported<Finish>, METH_VARARGS, nullptr},
    {"refuse", Exported<Refuse>, METH_VARARGS, nullptr},
    {"pulse", Exported<Pulse>, METH_O, nullptr},
    {"decode", Exported<Decode>, METH_O, nullptr},
    {"encode", Exported<Encode>, METH_O, nullptr},
    {"are_frozen", Exported<AreFrozen>, METH_O, nullptr},
    {"shared_values", Exported<SharedValues>, METH_VARARGS, nullptr},
    {"memory_file", Exported<MemoryFile>, METH_NOARGS, nullptr},
    {"make_row", Exported<MakeRow>, METH_VARARGS, nullptr},
    {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", nullptr, -1,
                          functions};

}  // namespace
}  // namespace millrace::python

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
PyMODINIT_FUNC PyInit__native() {
  return PyModule_Create(&millrace::python::definition);
}
