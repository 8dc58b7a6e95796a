// Python's limited C API, with ownership and with errors as C++ exceptions.
// Every function of this folder needs the interpreter's lock.

#ifndef MILLRACE_PYTHON_OBJECTS_H_
#define MILLRACE_PYTHON_OBJECTS_H_

#include <Python.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace millrace::python {

// Thrown while a Python exception is set.
struct PythonError {
  int operation = -1;  // The index of the one that raised it, once known.
};

// An owned reference, or none.
class Ref {
 public:
  Ref() = default;
  // Takes a new reference. Null stands for an error, as in the API.
  explicit Ref(PyObject* object) : object_(object) {
    if (object == nullptr) [[unlikely]] {
      throw PythonError();
    }
  }
  static Ref To(PyObject* borrowed) {
    Py_XINCREF(borrowed);
    return Ref(borrowed);
  }

  Ref(Ref&& other) noexcept : object_(other.release()) {}
  Ref& operator=(Ref&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() { Py_XDECREF(object_); }

  explicit operator bool() const { return object_ != nullptr; }
  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }

 private:
  PyObject* object_ = nullptr;
};

// For the functions that return a negative number on error.
template <typename Number>
Number Check(Number result) {
  if (result < 0) [[unlikely]] {
    throw PythonError();
  }
  return result;
}

[[noreturn]] inline void Raise(PyObject* type, const char* message) {
  PyErr_SetString(type, message);
  throw PythonError();
}

template <typename... Objects>
Ref Call(PyObject* function, Objects... arguments) {
  return Ref(PyObject_CallFunctionObjArgs(function, arguments..., nullptr));
}

// Something of millrace._unusual, which has the rare cases. The reference is
// new.
PyObject* Helper(const char* name);

// The items of a tuple that is known to have them.
inline PyObject* At(PyObject* tuple, Py_ssize_t index) {
  return PyTuple_GetItem(tuple, index);
}

inline Ref MakePair(PyObject* first, PyObject* second) {
  return Ref(PyTuple_Pack(2, first, second));
}

inline Ref MakeBytes(std::string_view bytes) {
  return Ref(PyBytes_FromStringAndSize(bytes.data(), std::ssize(bytes)));
}

inline std::string_view BytesOf(PyObject* bytes) {
  char* data = nullptr;
  Py_ssize_t size = 0;
  Check(PyBytes_AsStringAndSize(bytes, &data, &size));
  return {data, static_cast<size_t>(size)};
}

// For users' files, in which bytes that are not UTF-8 must survive.
inline constexpr char kEscapeBytes[] = "surrogateescape";
// For our own encodings, in which every str must.
inline constexpr char kKeepSurrogates[] = "surrogatepass";

inline Ref MakeString(std::string_view utf8, const char* errors) {
  return Ref(PyUnicode_DecodeUTF8(utf8.data(), std::ssize(utf8), errors));
}

// As MakeString, for a text that is likely to come again, such as a dict's key.
// It must be followed by 16 readable bytes.
Ref MakeName(std::string_view utf8, const char* errors);

// The bytes of a str, valid while both live.
class Utf8 {
 public:
  Utf8(PyObject* string, const char* errors) {
    Py_ssize_t size = 0;
    if (const char* data = PyUnicode_AsUTF8AndSize(string, &size)) [[likely]] {
      view_ = {data, static_cast<size_t>(size)};
      return;
    }
    PyErr_Clear();
    copy_ = Ref(PyUnicode_AsEncodedString(string, "utf-8", errors));
    view_ = BytesOf(copy_.get());
  }

  std::string_view view() const { return view_; }
  bool has_surrogates() const { return static_cast<bool>(copy_); }

 private:
  std::string_view view_;
  Ref copy_;
};

// Empty for an int that is too large.
inline std::optional<int64_t> AsInt64(PyObject* integer) {
  int overflow = 0;
  const int64_t number = PyLong_AsLongLongAndOverflow(integer, &overflow);
  return overflow == 0 ? std::optional(number) : std::nullopt;
}

// An item is lent to `visit`.
template <typename Visit>
void ForEach(PyObject* iterable, Visit visit) {
  if (PyList_CheckExact(iterable)) {
    for (Py_ssize_t i = 0; i < Py_SIZE(iterable); ++i)
      visit(Ref::To(PyList_GetItem(iterable, i)).get());
    return;
  }
  const Ref iterator(PyObject_GetIter(iterable));
  while (PyObject* const next = PyIter_Next(iterator.get()))
    visit(Ref(next).get());
  if (PyErr_Occurred() != nullptr) throw PythonError();
}

}  // namespace millrace::python

#endif  // MILLRACE_PYTHON_OBJECTS_H_
