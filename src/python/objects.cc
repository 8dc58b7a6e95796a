#include "python/objects.h"

#include <array>
#include <cstring>

namespace millrace::python {

PyObject* Helper(const char* name) {
  const Ref module(PyImport_ImportModule("millrace._unusual"));
  return Ref(PyObject_GetAttrString(module.get(), name)).release();
}

// A dict finds a key at once if it is the same object, whose hash it keeps.
Ref MakeName(std::string_view utf8, const char* errors) {
  struct Entry {
    std::array<uint64_t, 2> words;
    size_t size;
    PyObject* name;
  };
  static constinit std::array<Entry, 1024> cache = {};

  const size_t size = utf8.size();
  std::array<uint64_t, 2> words = {};
  if (size == 0 || size > sizeof words) return MakeString(utf8, errors);
  std::memcpy(words.data(), utf8.data(), sizeof words);
  if (size <= 8) words[1] = 0;
  words[(size - 1) / 8] &= ~uint64_t{0} >> (-size % 8 * 8);
  // Only in ASCII does `errors` make no difference.
  if (((words[0] | words[1]) & 0x8080808080808080) != 0)
    return MakeString(utf8, errors);

  Entry& entry = cache[(words[0] + 31 * words[1]) * 0x9E3779B97F4A7C15 >> 54];
  if (entry.words != words || entry.size != size) {
    PyObject* name = MakeString(utf8, errors).release();
    Py_XDECREF(entry.name);
    entry = {words, size, name};
  }
  return Ref::To(entry.name);
}

}  // namespace millrace::python
