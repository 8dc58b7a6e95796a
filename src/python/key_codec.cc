#include "python/key_codec.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <string>

#include "base/unaligned.h"
#include "python/value_codec.h"

namespace millrace::python {
namespace {

// A number is its floor, and then its fraction if it has one. So the marks that
// carry a key on must be above all that may follow a whole key: a tag, or kEnd.
enum KeyByte : uint8_t {
  kEnd = 0x00,  // Of a tuple, and of a text within one.
  kNoneKey = 0x02,
  kMinusInfinity = 0x08,
  kHugeNegative = 0x09,
  // Then one further from these for each byte that an integer needs.
  kMinusOne = 0x13,
  kZero = 0x14,
  kHugePositive = 0x1E,
  kInfinity = 0x1F,
  kNotANumber = 0x20,
  kStringKey = 0x30,
  kBytesKey = 0x31,
  kTupleKey = 0x40,
  kFraction =
      0xFE,       // The greatest double that is not above the number follows.
  kGoesOn = 0xFF  // After a NUL within a text, or a double that falls short.
};

constexpr uint64_t kSignBit = uint64_t{1} << 63;

void PutInteger(int64_t number, wire::Buffer& out) {
  const uint64_t magnitude = number < 0 ? ~number : number;
  const int size = (static_cast<int>(std::bit_width(magnitude)) + 7) / 8;
  out.Put(static_cast<uint8_t>(number < 0 ? kMinusOne - size : kZero + size));
  // The padding takes what is written too far.
  const uint64_t bytes =
      __builtin_bswap64(static_cast<uint64_t>(number) << (64 - 8 * size) % 64);
  std::memcpy(out.Extend(size), &bytes, sizeof bytes);
}

int64_t TakeInteger(const char*& at) {
  const auto tag = static_cast<uint8_t>(*at++);
  uint64_t number = tag < kZero ? ~uint64_t{0} : 0;
  for (int size = tag < kZero ? kMinusOne - tag : tag - kZero; size > 0; --size)
    number = number << 8 | static_cast<uint8_t>(*at++);
  return static_cast<int64_t>(number);
}

bool PutAnyInteger(PyObject* integer, wire::Buffer& out) {
  if (const std::optional<int64_t> number = AsInt64(integer)) {
    PutInteger(*number, out);
    return true;
  }
  static PyObject* const spell = Helper("huge_integer_key");
  const Ref spelling = Call(spell, integer);
  out.Put(At(spelling.get(), 0) == Py_True ? kHugeNegative : kHugePositive);
  out.append(BytesOf(At(spelling.get(), 1)));
  return false;
}

void PutFraction(double number, wire::Buffer& out) {
  const auto bits = std::bit_cast<uint64_t>(number);
  out.Put(kFraction);
  out.Put(__builtin_bswap64((bits & kSignBit) != 0 ? ~bits : bits | kSignBit));
}

double TakeFraction(const char*& at) {
  const uint64_t bits = __builtin_bswap64(Load<uint64_t>(at + 1));
  at += 1 + sizeof bits;
  return std::bit_cast<double>((bits & kSignBit) != 0 ? bits ^ kSignBit
                                                      : ~bits);
}

bool PutFloat(double number, wire::Buffer& out) {
  if (!std::isfinite(number)) {
    out.Put(std::isnan(number) ? kNotANumber
            : number < 0       ? kMinusInfinity
                               : kInfinity);
    return false;
  }
  if (std::abs(number) >= 0x1p63) {
    PutAnyInteger(Ref(PyLong_FromDouble(number)).get(), out);
    return false;
  }
  const double floor = std::floor(number);
  PutInteger(static_cast<int64_t>(floor), out);
  if (floor != number) PutFraction(number, out);
  return floor != number;
}

// Nothing follows a text that is the whole key, so it needs no end.
void PutText(KeyByte tag, std::string_view text, int depth, wire::Buffer& out) {
  out.Put(tag);
  if (depth == 0) return out.append(text);
  for (size_t size = 0; (size = text.find('\0') + 1) != 0;
       text.remove_prefix(size)) {
    out.append(text.substr(0, size));
    out.Put(kGoesOn);
  }
  out.append(text);
  out.Put(kEnd);
}

bool PutKey(PyObject* key, int depth, wire::Buffer& out);

bool PutTuple(PyObject* tuple, int depth, wire::Buffer& out) {
  constexpr int kDeepestKey = 100;
  if (depth == kDeepestKey)
    Raise(PyExc_TypeError, "a key is nested more than 100 deep");
  bool comes_back = true;
  out.Put(kTupleKey);
  for (Py_ssize_t i = 0; i < Py_SIZE(tuple); ++i)
    comes_back &= PutKey(At(tuple, i), depth + 1, out);
  out.Put(kEnd);
  return comes_back;
}

// Such as a NumPy number, a Decimal or a subclass.
void PutUnusualKey(PyObject* key, int depth, wire::Buffer& out) {
  static PyObject* const simplify = Helper("plain_key");
  const Ref plain = Call(simplify, key);
  if (!PyList_CheckExact(plain.get())) {
    PutKey(plain.get(), depth, out);
    return;
  }
  PutAnyInteger(PyList_GetItem(plain.get(), 0), out);
  PutFraction(PyFloat_AsDouble(PyList_GetItem(plain.get(), 1)), out);
  out.Put(kGoesOn);
  out.append(BytesOf(PyList_GetItem(plain.get(), 2)));
}

bool PutKey(PyObject* key, int depth, wire::Buffer& out) {
  const PyTypeObject* const type = Py_TYPE(key);
  if (type == &PyUnicode_Type) {
    PutText(kStringKey, Utf8(key, kKeepSurrogates).view(), depth, out);
    return true;
  }
  if (type == &PyLong_Type) return PutAnyInteger(key, out);
  if (type == &PyTuple_Type) return PutTuple(key, depth, out);
  if (type == &PyFloat_Type) return PutFloat(PyFloat_AsDouble(key), out);
  if (type == &PyBytes_Type) {
    PutText(kBytesKey, BytesOf(key), depth, out);
  } else if (key == Py_None) {
    out.Put(kNoneKey);
  } else if (type == &PyBool_Type) {
    PutInteger(key == Py_True ? 1 : 0, out);
    return false;
  } else if (PyTuple_Check(key)) {
    PutTuple(key, depth, out);
    return false;
  } else {
    PutUnusualKey(key, depth, out);
    return false;
  }
  return true;
}

class KeyDecoder {
 public:
  explicit KeyDecoder(std::string_view bytes)
      : at_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  Ref Take(bool is_whole_key) {
    switch (Peek()) {
      case kNoneKey:
        ++at_;
        return Ref::To(Py_None);
      case kStringKey:
        return MakeString(TakeText(is_whole_key), kKeepSurrogates);
      case kBytesKey:
        return MakeBytes(TakeText(is_whole_key));
      case kTupleKey:
        return TakeTuple();
      default:
        const int64_t floor = TakeInteger(at_);
        return Ref(Peek() == kFraction ? PyFloat_FromDouble(TakeFraction(at_))
                                       : PyLong_FromLongLong(floor));
    }
  }

 private:
  uint8_t Peek() const { return at_ < end_ ? *at_ : 0; }

  std::string_view TakeText(bool is_whole_key) {
    if (is_whole_key) return {at_ + 1, end_};
    for (text_.clear();; text_ += '\0') {
      const char* const start = at_ + 1;  // After the tag, or after kGoesOn.
      at_ = std::find(start, end_, '\0');
      text_.append(start, at_++);
      if (Peek() != kGoesOn) return text_;
    }
  }

  Ref TakeTuple() {
    const Ref parts(PyList_New(0));
    for (++at_; Peek() != kEnd;)
      Check(PyList_Append(parts.get(), Take(/*is_whole_key=*/false).get()));
    ++at_;
    return Ref(PyList_AsTuple(parts.get()));
  }

  const char* at_;
  const char* const end_;
  std::string text_;
};

}  // namespace

bool EncodeKey(PyObject* key, wire::Buffer& out) {
  const size_t start = out.size();
  const bool comes_back = PutKey(key, 0, out);
  CheckSize(out.size() - start);
  return comes_back;
}

Ref DecodeKey(std::string_view bytes) {
  return KeyDecoder(bytes).Take(/*is_whole_key=*/true);
}

// As within a tuple, no key is then the start of another.
void EncodeReversedKey(PyObject* key, wire::Buffer& out) {
  const size_t start = out.size();
  PutKey(key, 1, out);
  out.Put(kEnd);
  CheckSize(out.size() - start);
  std::for_each(out.data() + start, out.data() + out.size(),
                [](char& byte) { byte = static_cast<char>(~byte); });
}

}  // namespace millrace::python
