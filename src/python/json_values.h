// The objects that json.loads would give, of JSON that the worker has checked.

#ifndef MILLRACE_PYTHON_JSON_VALUES_H_
#define MILLRACE_PYTHON_JSON_VALUES_H_

#include <array>
#include <deque>
#include <string_view>
#include <vector>

#include "program/python/wire.h"
#include "python/objects.h"

namespace millrace::python {

// It looks for no errors, and relies on the worker's limit on depth.
class JsonValues {
 public:
  // MR_PADDING bytes must follow `json`.
  Ref Make(std::string_view json);

 private:
  struct Shape;

  // A place for a value: in an object, or at the top.
  struct Slot {
    Ref key;
    std::array<char, 32> spelling = {};  // Of the key, with its quotes.
    size_t spelling_size = 0;            // 0 if it is too long.
    Shape* shape = nullptr;  // Of the objects there, also within arrays.
  };

  // The keys of the last object in some place. The next one likely has the
  // same.
  struct Shape {
    std::vector<Slot> slots;
    int repeats = 0;
    Ref blank;  // Once they have repeated: a dict of them, to copy.
  };

  char Look();
  bool HasItem(char closing);
  Ref TakeValue(Slot& slot);
  Ref TakeWord(std::string_view word, PyObject* value);
  Ref TakeArray(Slot& slot);
  Ref TakeObject(Slot& slot);
  bool TakeKeyOf(const Slot& slot);
  void TakeOtherMembers(PyObject* dict, Shape* shape, size_t known);
  Ref TakeNumber();
  std::string_view TakeString();

  const char* at_ = nullptr;
  const char* end_ = nullptr;
  Slot top_;
  std::deque<Shape> shapes_;
  wire::Buffer unescaped_;
};

}  // namespace millrace::python

#endif  // MILLRACE_PYTHON_JSON_VALUES_H_
