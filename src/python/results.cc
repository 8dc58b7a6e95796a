#include "python/results.h"

#include <optional>

#include "millrace/cell_text.h"
#include "python/spelling.h"
#include "python/value_codec.h"

namespace millrace::python {
namespace {

// Puts many records in each cell of output.
class BlockWriter : public Operation {
 public:
  BlockWriter(const Recipe& recipe, bool has_sizes)
      : Operation(recipe), has_sizes_(has_sizes) {}

 protected:
  void PassOnIfFull() {
    if (block_.size() >= wire::kBatchBytes) PassOnHeld(/*is_last=*/true);
  }

  wire::Buffer block_;

 private:
  void PassOnHeld(bool is_last) final {
    if (!is_last || block_.size() == 0) return;
    wire::Buffer& out = link_.output();
    const size_t start = out.StartCell();
    if (has_sizes_) out.Put(uint64_t{block_.size()});
    out.append(block_.view());
    out.EndCell(start, wire::kText);
    block_.Truncate();
    link_.FlushIfFull();
  }

  const bool has_sizes_;
};

class Collect final : public BlockWriter {
 public:
  explicit Collect(const Recipe& recipe)
      : BlockWriter(recipe, /*has_sizes=*/true) {}

 private:
  void Take(PyObject* record) override {
    AddValueCell(record, block_);
    PassOnIfFull();
  }
};

// Spells a record as a line, without its end.
class LineSpeller {
 public:
  explicit LineSpeller(PyObject* format)
      : rows_(PyLong_AsLong(At(format, 0))),
        tuples_(PyLong_AsLong(At(format, 1))),
        is_table_(At(format, 3) == Py_True) {}

  // Returns the record as a dict if it is a row.
  Ref Append(PyObject* record, wire::Buffer& out) const {
    if (PyUnicode_CheckExact(record) || PyTuple_CheckExact(record) ||
        PyDict_CheckExact(record) || PyLong_CheckExact(record)) {
      return AppendPlain(record, out);
    }
    static PyObject* const simplify = Helper("plain_record");
    return AppendPlain(Call(simplify, record).get(), out);
  }

 private:
  Ref AppendPlain(PyObject* record, wire::Buffer& out) const {
    if (PyDict_Check(record)) {
      Append(record, Ref(PyDict_Values(record)).get(), rows_, out);
      return Ref::To(record);
    }
    if (PyTuple_Check(record) || PyList_Check(record)) {
      Append(record, record, tuples_, out);
    } else if (sdk::detail::IsJson(tuples_) && !PyUnicode_Check(record) &&
               !PyBytes_Check(record)) {
      AppendJson(record, out);
    } else {
      AppendText(record, out);
    }
    return {};
  }

  // In plain lines, a quote is only text.
  static bool StaysInItsCell(PyObject* cell) {
    return PyUnicode_Check(cell) &&
           Utf8(cell, kEscapeBytes).view().find_first_of("\t\r\n") ==
               std::string_view::npos;
  }

  void Append(PyObject* record, PyObject* cells, uint32_t format,
              wire::Buffer& out) const {
    if (sdk::detail::IsJson(format)) return AppendJson(record, out);
    const std::string_view separator = sdk::detail::SeparatorOf(format);
    const bool is_plain_line = !is_table_ && !PyDict_Check(record);
    bool is_first = true;
    ForEach(cells, [&](PyObject* cell) {
      if (!std::exchange(is_first, false)) out.append(separator);
      if (is_plain_line && StaysInItsCell(cell)) return AppendText(cell, out);
      AppendCell(cell, separator, out);
    });
  }

  const uint32_t rows_;
  const uint32_t tuples_;
  const bool is_table_;
};

class WriteText final : public BlockWriter {
 public:
  explicit WriteText(const Recipe& recipe)
      : BlockWriter(recipe, /*has_sizes=*/false), speller_(recipe.argument) {}

 private:
  void Take(PyObject* record) override {
    const bool is_row = static_cast<bool>(speller_.Append(record, block_));
    block_.Put('\n');
    if (!has_rows_ && is_row) link_.output().AddCell(wire::kKey, "");
    static PyObject* const refusal = Helper("Refusal");
    if (std::exchange(has_rows_, is_row) == !is_row)
      Raise(refusal, "write() got both dicts and other records");
    PassOnIfFull();
  }

  const LineSpeller speller_;
  std::optional<bool> has_rows_;
};

// For the worker's RowWriter; see wire::kRowMark.
class WriteRowPairs final : public Operation {
 public:
  explicit WriteRowPairs(const Recipe& recipe)
      : Operation(recipe), speller_(recipe.argument) {}

 private:
  void Take(PyObject* record) override {
    line_.Truncate();
    const Ref row = speller_.Append(record, line_);
    wire::Buffer& out = link_.output();
    const size_t start = out.StartCell();
    if (row) AppendNames(row.get(), out);
    out.EndCell(start, wire::kKey);
    CheckSize(line_.size());
    out.AddCell(wire::kValue, line_.view());
    link_.FlushIfFull();
  }

  static void AppendNames(PyObject* row, wire::Buffer& out) {
    static PyObject* const with_names = Helper("with_text_keys");
    const size_t start = out.size();
    out.Put(wire::kRowMark);
    PyObject* key = nullptr;
    for (Py_ssize_t at = 0; PyDict_Next(row, &at, &key, nullptr) != 0;) {
      if (!PyUnicode_Check(key)) {
        out.Truncate(start);
        return AppendNames(Call(with_names, row).get(), out);
      }
      const Utf8 name(key, kEscapeBytes);
      if (name.view().find('\0') != std::string_view::npos)
        Raise(PyExc_ValueError, "a column's name holds a NUL");
      out.append(name.view());
      out.Put('\0');
    }
  }

  const LineSpeller speller_;
  wire::Buffer line_;
};

}  // namespace

std::unique_ptr<Operation> MakeResultWriter(const Recipe& recipe) {
  if (recipe.kind == "collect") return std::make_unique<Collect>(recipe);
  if (recipe.kind != "write")
    Raise(PyExc_SystemError, "the plan has an unknown operation");
  if (At(recipe.argument, 2) == Py_True)
    return std::make_unique<WriteRowPairs>(recipe);
  return std::make_unique<WriteText>(recipe);
}

Ref ValuesOfBlock(std::string_view cells) {
  Ref list(PyList_New(0));
  for (wire::CellReader reader(cells); !reader.ended();)
    Check(PyList_Append(list.get(), ValueOf(reader.Next()).get()));
  return list;
}

}  // namespace millrace::python
