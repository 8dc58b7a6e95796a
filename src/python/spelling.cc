#include "python/spelling.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "millrace/cell_text.h"

namespace millrace::python {
namespace {

// As repr does, only faster. Returns false for all but ints and floats.
bool AppendNumber(PyObject* value, wire::Buffer& out) {
  std::array<char, 32> text;
  char* end = nullptr;
  if (PyLong_CheckExact(value)) {
    const std::optional<int64_t> number = AsInt64(value);
    if (!number) return false;
    end = std::to_chars(text.begin(), text.end(), *number).ptr;
  } else if (PyFloat_CheckExact(value)) {
    const double number = PyFloat_AsDouble(value);
    const double size = std::abs(number);
    if (size != 0 && !(size >= 1e-4 && size < 1e16)) return false;
    end = std::to_chars(text.begin(), text.end(), number,
                        std::chars_format::fixed)
              .ptr;
    if (std::find(text.begin(), end, '.') == end)
      end = std::copy_n(".0", 2, end);
  } else {
    return false;
  }
  out.append({text.data(), end});
  return true;
}

void AppendJsonText(PyObject* string, wire::Buffer& out) {
  const Utf8 text(string, kKeepSurrogates);
  if (!text.has_surrogates())
    return sdk::detail::AppendJsonString(text.view(), out);
  static PyObject* const escape = Helper("json_scalar");
  AppendText(Call(escape, string).get(), out);
}

void AppendJsonAt(PyObject* value, int depth, wire::Buffer& out);

void AppendJsonObject(PyObject* dict, int depth, wire::Buffer& out) {
  static PyObject* const name_of = Helper("column_name");
  out.Put('{');
  PyObject* key = nullptr;
  PyObject* item = nullptr;
  bool is_first = true;
  for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &item) != 0;) {
    if (!std::exchange(is_first, false)) out.Put(',');
    const Ref held = Ref::To(item);
    AppendJsonText(PyUnicode_Check(key) ? key : Call(name_of, key).get(), out);
    out.Put(':');
    AppendJsonAt(item, depth + 1, out);
  }
  out.Put('}');
}

void AppendJsonAt(PyObject* value, int depth, wire::Buffer& out) {
  constexpr int kDeepestJson = 1000;
  if (depth > kDeepestJson)
    Raise(PyExc_ValueError,
          "a record holds itself, or is nested over 1000 deep");
  if (PyUnicode_Check(value)) return AppendJsonText(value, out);
  if (AppendNumber(value, out)) return;
  if (value == Py_None || PyBool_Check(value))
    return out.append(value == Py_None   ? "null"
                      : value == Py_True ? "true"
                                         : "false");
  if (PyDict_CheckExact(value)) return AppendJsonObject(value, depth, out);
  if (PyList_CheckExact(value) || PyTuple_CheckExact(value)) {
    out.Put('[');
    bool is_first = true;
    ForEach(value, [&](PyObject* item) {
      if (!std::exchange(is_first, false)) out.Put(',');
      AppendJsonAt(item, depth + 1, out);
    });
    return out.Put(']');
  }
  static PyObject* const simplify = Helper("plain_json");
  const Ref plain = Call(simplify, value);
  if (PyBytes_Check(plain.get())) return out.append(BytesOf(plain.get()));
  AppendJsonAt(plain.get(), depth + 1, out);
}

}  // namespace

void AppendJson(PyObject* value, wire::Buffer& out) {
  AppendJsonAt(value, 0, out);
}

void AppendCell(PyObject* value, std::string_view separator,
                wire::Buffer& out) {
  if (value == Py_None || AppendNumber(value, out)) return;
  if (PyUnicode_Check(value)) {
    return sdk::detail::AppendCsvCell(Utf8(value, kEscapeBytes).view(),
                                      separator, out);
  }
  static PyObject* const simplify = Helper("plain_cell");
  const size_t start = out.size();
  if (PyDict_Check(value) || PyList_Check(value)) {
    AppendJson(value, out);
  } else if (PyBool_Check(value)) {
    AppendText(value, out);
  } else {
    return AppendCell(Call(simplify, value).get(), separator, out);
  }
  const std::string text(out.view().substr(start));
  out.Truncate(start);
  sdk::detail::AppendCsvCell(text, separator, out);
}

void AppendText(PyObject* value, wire::Buffer& out) {
  if (PyUnicode_Check(value))
    return out.append(Utf8(value, kEscapeBytes).view());
  if (PyBytes_Check(value)) return out.append(BytesOf(value));
  if (!AppendNumber(value, out))
    AppendText(Ref(PyObject_Str(value)).get(), out);
}

}  // namespace millrace::python
