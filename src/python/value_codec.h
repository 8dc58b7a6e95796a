// Any value as bytes, and back with its type. The common built-in types have an
// encoding of our own, and the rest are pickled.

#ifndef MILLRACE_PYTHON_VALUE_CODEC_H_
#define MILLRACE_PYTHON_VALUE_CODEC_H_

#include "program/python/wire.h"
#include "python/objects.h"

namespace millrace::python {

// Of an encoded key or value. A pair's value may hold one of each.
inline void CheckSize(size_t size) {
  if (size >= MR_MAX_PAIR_PART / 2)
    Raise(PyExc_ValueError, "a key or a record takes 512M or more");
}

void EncodeValue(PyObject* value, wire::Buffer& out);

// Moves `at` past it. MR_PADDING bytes must follow.
Ref DecodeValue(const char*& at);

// No value starts with this byte, so others may use it as a mark.
inline constexpr char kNoValueTag = 0;

// Adds a cell of kNumber or kValue.
void AddValueCell(PyObject* value, wire::Buffer& out);
Ref ValueOf(const wire::Cell& cell);

}  // namespace millrace::python

#endif  // MILLRACE_PYTHON_VALUE_CODEC_H_
