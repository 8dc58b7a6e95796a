// From the cells of a map's input to the records that the user's functions get.

#ifndef MILLRACE_PYTHON_RECORD_MAKER_H_
#define MILLRACE_PYTHON_RECORD_MAKER_H_

#include <vector>

#include "program/python/wire.h"
#include "python/json_values.h"
#include "python/objects.h"

namespace millrace::python {

class RecordMaker {
 public:
  // `fields` is a tuple of (name, type or None), which must outlive it.
  RecordMaker(PyObject* fields, bool with_source);

  // Takes what a batch starts with.
  void Start(wire::CellReader& cells);
  // Takes all the cells of a record, even if it then throws.
  Ref Next(wire::CellReader& cells);

 private:
  struct Field {
    PyObject* name;
    PyObject* type;
    bool is_number;  // Or a truth value. These have words for "no value".
    Ref column;      // Its key in the file's records.
  };

  Ref MakeRecord(wire::CellReader& cells);
  Ref MakeRow(const wire::Cell* cells);
  Ref Unconverted(const wire::Cell& cell);
  Ref Convert(const Field& field, const wire::Cell& cell);

  std::vector<Field> fields_;
  const bool with_source_;
  JsonValues json_;

  // Of the batch.
  uint32_t shape_ = 0;
  Ref file_;
  std::vector<Ref> columns_;
  Ref blank_row_;  // Copying it is faster than growing a dict.
  std::vector<wire::Cell> cells_;
};

}  // namespace millrace::python

#endif  // MILLRACE_PYTHON_RECORD_MAKER_H_
