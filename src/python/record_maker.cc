#include "python/record_maker.h"

#include <charconv>
#include <stdexcept>
#include <string>

#include "millrace/row.h"
#include "python/value_codec.h"

namespace millrace::python {
namespace {

PyObject* TypeObject(PyTypeObject& type) {
  return reinterpret_cast<PyObject*>(&type);
}

template <typename Number>
bool ParseAll(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

// The number of a cell, by the rules of tables, in a form that Python reads.
// Where those rules find none, the reason.
std::pair<std::string, bool> NumberText(const sdk::Cell& cell) {
  try {
    return {cell.Number().value_or(0).Text(), true};
  } catch (const std::invalid_argument& error) {
    return {error.what(), false};
  }
}

}  // namespace

RecordMaker::RecordMaker(PyObject* fields, bool with_source)
    : with_source_(with_source) {
  static PyObject* const is_number = Helper("is_number_type");
  ForEach(fields, [&](PyObject* field) {
    PyObject* const type = At(field, 1);
    fields_.push_back(
        {At(field, 0), type, Call(is_number, type).get() == Py_True, {}});
  });
}

void RecordMaker::Start(wire::CellReader& cells) {
  const wire::Cell head = cells.Next();
  shape_ = head.kind;
  if (with_source_) {
    file_ = Ref(PyUnicode_DecodeFSDefaultAndSize(head.bytes.data(),
                                                 std::ssize(head.bytes)));
  }
  columns_.clear();
  if (shape_ == wire::kCsvRows) {
    blank_row_ = Ref(PyDict_New());
    for (int64_t left = cells.Next().number(); left > 0; --left) {
      columns_.push_back(MakeName(cells.Next().bytes, kEscapeBytes));
      Check(PyDict_SetItem(blank_row_.get(), columns_.back().get(), Py_None));
    }
  }
  for (Field& field : fields_) {
    field.column = shape_ == wire::kCsvRows
                       ? MakeName(cells.Next().bytes, kEscapeBytes)
                       : Ref::To(field.name);
  }
  cells_.resize((shape_ == wire::kJsonRows ? 1 : columns_.size()) +
                fields_.size());
}

Ref RecordMaker::Next(wire::CellReader& cells) {
  Ref record = MakeRecord(cells);
  return with_source_ ? MakePair(file_.get(), record.get()) : std::move(record);
}

Ref RecordMaker::MakeRecord(wire::CellReader& cells) {
  switch (shape_) {
    case wire::kTextRecords:
      return MakeString(cells.Next().bytes, kEscapeBytes);
    case wire::kBinaryRecords:
      return MakeBytes(cells.Next().bytes);
    case wire::kItems:
      return ValueOf(cells.Next());
    default:
      for (wire::Cell& cell : cells_) cell = cells.Next();
      return MakeRow(cells_.data());
  }
}

Ref RecordMaker::Unconverted(const wire::Cell& cell) {
  switch (cell.kind & MR_FIELD_TYPE) {
    case MR_FIELD_TEXT:
      return MakeString(cell.bytes, kEscapeBytes);
    case MR_FIELD_JSON:
      return json_.Make(cell.bytes);
    default:
      return Ref::To(Py_None);
  }
}

Ref RecordMaker::MakeRow(const wire::Cell* cells) {
  Ref row = shape_ == wire::kJsonRows  ? json_.Make(cells++->bytes)
            : shape_ == wire::kCsvRows ? Ref(PyDict_Copy(blank_row_.get()))
                                       : Ref(PyDict_New());
  for (const Ref& column : columns_) {
    Check(PyDict_SetItem(row.get(), column.get(),
                         MakeString(cells++->bytes, kEscapeBytes).get()));
  }
  for (const Field& field : fields_) {
    const wire::Cell& cell = *cells++;
    if (cell.kind == wire::kMissing) continue;
    const Ref value =
        field.type == Py_None ? Unconverted(cell) : Convert(field, cell);
    if (shape_ == wire::kJsonRows &&
        Check(PyDict_Contains(row.get(), field.name)) == 0) {
      static PyObject* const set_nested = Helper("set_nested");
      Call(set_nested, row.get(), field.name, value.get());
    } else {
      Check(PyDict_SetItem(row.get(), field.column.get(), value.get()));
    }
  }
  return row;
}

Ref RecordMaker::Convert(const Field& field, const wire::Cell& cell) {
  const std::string_view text = cell.bytes;
  // Where the file's marks matter, a point may be one between thousands.
  const bool is_plain =
      cell.kind <= MR_FIELD_TYPE || text.find('.') == std::string_view::npos;
  if (int64_t integer = 0;
      field.type == TypeObject(PyLong_Type) && ParseAll(text, integer)) {
    return Ref(PyLong_FromLongLong(integer));
  }
  if (double number = 0; field.type == TypeObject(PyFloat_Type) && is_plain &&
                         ParseAll(text, number)) {
    return Ref(PyFloat_FromDouble(number));
  }

  static PyObject* const convert = Helper("convert");
  static PyObject* const convert_number = Helper("convert_number");
  if (!field.is_number)
    return Call(convert, field.name, field.type, Unconverted(cell).get());
  const sdk::Cell table_cell(text, static_cast<sdk::Cell::Type>(cell.kind));
  if (!table_cell.has_value()) return Ref::To(Py_None);
  const auto [number, is_number] = NumberText(table_cell);
  return Call(convert_number, field.name, field.type,
              MakeString(text, kEscapeBytes).get(),
              MakeString(number, kEscapeBytes).get(),
              is_number ? Py_True : Py_False);
}

}  // namespace millrace::python
