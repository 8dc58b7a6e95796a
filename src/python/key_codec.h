// Keys as bytes that are equal where Python's == says so, and sort as its <
// does. Kinds that Python cannot compare come in the order None, numbers, str,
// bytes, tuples. Every NaN is one key, after all other numbers.

#ifndef MILLRACE_PYTHON_KEY_CODEC_H_
#define MILLRACE_PYTHON_KEY_CODEC_H_

#include <string_view>

#include "program/python/wire.h"
#include "python/objects.h"

namespace millrace::python {

// Returns whether DecodeKey gives it back as it is. 1.0 and True, say, would
// come back as 1. Raises TypeError for what is no key.
bool EncodeKey(PyObject* key, wire::Buffer& out);
Ref DecodeKey(std::string_view bytes);

// These sort the other way round, and cannot be decoded.
void EncodeReversedKey(PyObject* key, wire::Buffer& out);

}  // namespace millrace::python

#endif  // MILLRACE_PYTHON_KEY_CODEC_H_
