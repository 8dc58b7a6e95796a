#include "python/objects.h"

#include <array>

#include "base/unaligned.h"

namespace millrace::python {

PyObject* Helper(const char* name) {
  const Ref module(PyImport_ImportModule("millrace._unusual"));
  return Ref(PyObject_GetAttrString(module.get(), name)).release();
}

// A dict finds a key at once if it is the same object, whose hash it keeps.
Ref MakeName(std::string_view utf8, const char* errors) {
  struct Entry {
    uint64_t low;
    uint64_t high;
    size_t size;
    PyObject* name;
  };
  static constinit std::array<Entry, 1024> cache = {};

  const size_t size = utf8.size();
  if (size == 0 || size > 2 * sizeof(uint64_t)) return MakeString(utf8, errors);
  const uint64_t last_mask = ~uint64_t{0} >> (-size % 8 * 8);
  const uint64_t low =
      Load<uint64_t>(utf8.data()) & (size > 8 ? ~uint64_t{0} : last_mask);
  const uint64_t high =
      Load<uint64_t>(utf8.data() + 8) & (size > 8 ? last_mask : 0);
  // Only in ASCII does `errors` make no difference.
  if (((low | high) & 0x8080808080808080) != 0) return MakeString(utf8, errors);

  Entry& entry = cache[(low + 31 * high) * 0x9E3779B97F4A7C15 >> 54];
  if (entry.low != low || entry.high != high || entry.size != size) {
    PyObject* name = MakeString(utf8, errors).release();
    Py_XDECREF(entry.name);
    entry = {low, high, size, name};
  }
  return Ref::To(entry.name);
}

}  // namespace millrace::python
