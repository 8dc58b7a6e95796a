#include "python/value_codec.h"

#include "base/unaligned.h"

namespace millrace::python {
namespace {

enum ValueTag : char {
  kNone = kNoValueTag + 1,
  kFalse,
  kTrue,
  kFloat,
  kPositive,  // This and the rest have a number or a size, in 7-bit digits.
  kNegative,
  kString,
  kBytes,
  kPickle,
  kTuple,
  kList,
  kDict
};

// A deeper value may hold itself, which only pickle can tell.
constexpr int kDeepestValue = 12;

void PutTagged(ValueTag tag, uint64_t number, wire::Buffer& out) {
  out.Put(tag);
  for (; number >= 0x80; number >>= 7)
    out.Put(static_cast<char>(number | 0x80));
  out.Put(static_cast<char>(number));
}

void PutSized(ValueTag tag, std::string_view bytes, wire::Buffer& out) {
  PutTagged(tag, bytes.size(), out);
  out.append(bytes);
}

uint64_t TakeNumber(const char*& at) {
  uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    const auto digit = static_cast<uint8_t>(*at++);
    number |= uint64_t{digit & 0x7FU} << shift;
    if (digit < 0x80) return number;
  }
}

std::string_view TakeSized(const char*& at) {
  const size_t size = TakeNumber(at);
  at += size;
  return {at - size, size};
}

// False if the value must be pickled. The whole of it then is, so that its
// parts still share what they did. No Python code runs here, so the borrowed
// items stay alive.
bool EncodePlain(PyObject* value, int depth, wire::Buffer& out) {
  const PyTypeObject* const type = Py_TYPE(value);
  if (type == &PyUnicode_Type) {
    PutSized(kString, Utf8(value, kKeepSurrogates).view(), out);
  } else if (type == &PyLong_Type) {
    const std::optional<int64_t> number = AsInt64(value);
    if (!number) return false;
    PutTagged(*number < 0 ? kNegative : kPositive,
              *number < 0 ? ~*number : *number, out);
  } else if (type == &PyFloat_Type) {
    out.Put(kFloat);
    out.Put(PyFloat_AsDouble(value));
  } else if (value == Py_None || type == &PyBool_Type) {
    out.Put(value == Py_None ? kNone : value == Py_True ? kTrue : kFalse);
  } else if (type == &PyBytes_Type) {
    PutSized(kBytes, BytesOf(value), out);
  } else if (depth < kDeepestValue &&
             (type == &PyTuple_Type || type == &PyList_Type)) {
    const bool is_tuple = type == &PyTuple_Type;
    PutTagged(is_tuple ? kTuple : kList, Py_SIZE(value), out);
    for (Py_ssize_t i = 0; i < Py_SIZE(value); ++i) {
      PyObject* const item = is_tuple ? At(value, i) : PyList_GetItem(value, i);
      if (!EncodePlain(item, depth + 1, out)) return false;
    }
  } else if (depth < kDeepestValue && type == &PyDict_Type) {
    PutTagged(kDict, PyDict_Size(value), out);
    PyObject* key = nullptr;
    PyObject* item = nullptr;
    for (Py_ssize_t at = 0; PyDict_Next(value, &at, &key, &item) != 0;) {
      if (!EncodePlain(key, depth + 1, out) ||
          !EncodePlain(item, depth + 1, out)) {
        return false;
      }
    }
  } else {
    return false;
  }
  return true;
}

Ref DecodeSequence(const char*& at, PyObject* (*make)(Py_ssize_t),
                   int (*set)(PyObject*, Py_ssize_t, PyObject*)) {
  const auto size = static_cast<Py_ssize_t>(TakeNumber(at));
  Ref sequence(make(size));
  for (Py_ssize_t i = 0; i < size; ++i)
    set(sequence.get(), i, DecodeValue(at).release());
  return sequence;
}

Ref DecodeDict(const char*& at) {
  Ref dict(PyDict_New());
  for (uint64_t left = TakeNumber(at); left > 0; --left) {
    const Ref key = *at == kString ? MakeName(TakeSized(++at), kKeepSurrogates)
                                   : DecodeValue(at);
    Check(PyDict_SetItem(dict.get(), key.get(), DecodeValue(at).get()));
  }
  return dict;
}

}  // namespace

void EncodeValue(PyObject* value, wire::Buffer& out) {
  const size_t start = out.size();
  if (!EncodePlain(value, 0, out)) {
    static PyObject* const pickle = Helper("pickle_value");
    out.Truncate(start);
    PutSized(kPickle, BytesOf(Call(pickle, value).get()), out);
  }
  CheckSize(out.size() - start);
}

Ref DecodeValue(const char*& at) {
  switch (*at++) {
    case kNone:
      return Ref::To(Py_None);
    case kFalse:
      return Ref::To(Py_False);
    case kTrue:
      return Ref::To(Py_True);
    case kFloat:
      at += sizeof(double);
      return Ref(PyFloat_FromDouble(Load<double>(at - sizeof(double))));
    case kPositive:
      return Ref(PyLong_FromLongLong(static_cast<int64_t>(TakeNumber(at))));
    case kNegative:
      return Ref(PyLong_FromLongLong(~static_cast<int64_t>(TakeNumber(at))));
    case kString:
      return MakeString(TakeSized(at), kKeepSurrogates);
    case kBytes:
      return MakeBytes(TakeSized(at));
    case kPickle: {
      static PyObject* const unpickle = Helper("unpickle_value");
      return Call(unpickle, MakeBytes(TakeSized(at)).get());
    }
    case kTuple:
      return DecodeSequence(at, PyTuple_New, PyTuple_SetItem);
    case kList:
      return DecodeSequence(at, PyList_New, PyList_SetItem);
    case kDict:
      return DecodeDict(at);
    default:
      Raise(PyExc_ValueError, "a stored value is damaged");
  }
}

void AddValueCell(PyObject* value, wire::Buffer& out) {
  if (PyLong_CheckExact(value)) {
    if (const auto number = AsInt64(value)) return out.AddNumber(*number);
  }
  const size_t start = out.StartCell();
  EncodeValue(value, out);
  out.EndCell(start, wire::kValue);
}

Ref ValueOf(const wire::Cell& cell) {
  if (cell.kind == wire::kNumber)
    return Ref(PyLong_FromLongLong(cell.number()));
  const char* at = cell.bytes.data();
  return DecodeValue(at);
}

}  // namespace millrace::python
