// Both sides of a shuffle: records into pairs, and groups back into records.
//
// A key that DecodeKey would not give back as it was, such as 1.0, goes with
// each of its values: after kNoValueTag, and before the value itself. In a
// join, a byte for the side comes before all that.

#ifndef MILLRACE_PYTHON_SHUFFLE_H_
#define MILLRACE_PYTHON_SHUFFLE_H_

#include <memory>

#include "python/operations.h"

namespace millrace::python {

// Null unless it is one of those that end a chain with pairs.
std::unique_ptr<Operation> MakePairWriter(const Recipe& recipe);

// The first operation of a reduce. It takes cells in place of records.
class Reducer : public Operation {
 public:
  using Operation::Operation;

  void Add(const wire::Cell& cell) {
    AsOwn([&] { TakeCell(cell); });
  }
  // The key that it is on, or none.
  PyObject* key() const { return key_ ? key_.get() : nullptr; }

 protected:
  Ref key_;

 private:
  virtual void TakeCell(const wire::Cell& cell) = 0;
  void Take(PyObject* /*record*/) final {
    Raise(PyExc_SystemError, "a reducer takes no records");
  }
};

// `spill_dir` is a str.
std::unique_ptr<Reducer> MakeReducer(const Recipe& recipe, PyObject* spill_dir);

}  // namespace millrace::python

#endif  // MILLRACE_PYTHON_SHUFFLE_H_
