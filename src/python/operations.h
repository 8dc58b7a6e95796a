// A task's records are pushed through a chain of operations, one at a time.

#ifndef MILLRACE_PYTHON_OPERATIONS_H_
#define MILLRACE_PYTHON_OPERATIONS_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "python/link.h"
#include "python/objects.h"

namespace millrace::python {

// Thrown when no more records are wanted.
struct Enough {};

// What an operation is made from: an Operation of _plan.py, and its task.
struct Recipe {
  std::string_view kind;
  PyObject* argument;  // It outlives the operation.
  int index;
  Link& link;
};

class Operation {
 public:
  explicit Operation(const Recipe& recipe)
      : link_(recipe.link), argument_(recipe.argument), index_(recipe.index) {}
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() = default;

  void Append(std::unique_ptr<Operation> next) { next_ = std::move(next); }

  // `record` is only lent.
  void Push(PyObject* record) {
    AsOwn([&] { Take(record); });
  }
  // At the end of each batch of input, so that little is held back.
  void Flush(bool is_last) {
    AsOwn([&] { PassOnHeld(is_last); });
    if (next_ != nullptr) next_->Flush(is_last);
  }

 protected:
  // Marks an error of `work` as this operation's, unless it is a later one's.
  template <typename Work>
  void AsOwn(Work work) {
    try {
      work();
    } catch (PythonError& error) {
      if (error.operation < 0) error.operation = index_;
      throw;
    }
  }

  Link& link_;
  PyObject* const argument_;
  std::unique_ptr<Operation> next_;

 private:
  virtual void Take(PyObject* record) = 0;
  virtual void PassOnHeld(bool /*is_last*/) {}

  const int index_;
};

// Null unless it is one of those that pass records on to another.
std::unique_ptr<Operation> MakeTransform(const Recipe& recipe);

// Raises TypeError unless `record` is a pair.
std::pair<Ref, Ref> KeyAndValue(PyObject* record);

}  // namespace millrace::python

#endif  // MILLRACE_PYTHON_OPERATIONS_H_
