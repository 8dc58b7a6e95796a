#include "python/json_values.h"

#include <bit>
#include <charconv>
#include <cstring>
#include <string>

#include "program/python/wire.h"

namespace millrace::python {
namespace {

// It looks for no errors, and relies on the worker's limit on depth.
class JsonBuilder {
 public:
  explicit JsonBuilder(std::string_view json)
      : at_(json.data()), end_(json.data() + json.size()) {}

  Ref TakeValue() {
    switch (Look()) {
      case '"':
        return MakeString(TakeString(), kKeepSurrogates);
      case '{':
        return TakeObject();
      case '[':
        return TakeArray();
      case 'n':
        return TakeWord("null", Py_None);
      case 't':
        return TakeWord("true", Py_True);
      case 'f':
        return TakeWord("false", Py_False);
      default:
        return TakeNumber();
    }
  }

 private:
  // The next byte that is no space.
  char Look() {
    while (static_cast<unsigned char>(*at_) <= ' ') ++at_;
    return *at_;
  }

  // Passes an opening bracket or a comma, and says whether an item follows.
  bool HasItem(char closing) {
    if (Look() != closing) ++at_;
    if (Look() != closing) return true;
    ++at_;
    return false;
  }

  Ref TakeWord(std::string_view word, PyObject* value) {
    at_ += word.size();
    return Ref::To(value);
  }

  Ref TakeObject() {
    Ref dict(PyDict_New());
    while (HasItem('}')) {
      const Ref key = MakeName(TakeString(), kKeepSurrogates);
      Look();
      ++at_;
      Check(PyDict_SetItem(dict.get(), key.get(), TakeValue().get()));
    }
    return dict;
  }

  Ref TakeArray() {
    Ref list(PyList_New(0));
    while (HasItem(']')) Check(PyList_Append(list.get(), TakeValue().get()));
    return list;
  }

  Ref TakeNumber() {
    int64_t integer = 0;
    const auto [digits_end, error] = std::from_chars(at_, end_, integer);
    const bool is_integer =
        digits_end != at_ &&
        (digits_end == end_ ||
         (*digits_end != '.' && (*digits_end | 0x20) != 'e'));
    if (is_integer) {
      const char* const start = std::exchange(at_, digits_end);
      return Ref(error == std::errc()
                     ? PyLong_FromLongLong(integer)
                     : PyLong_FromString(std::string(start, at_).c_str(),
                                         nullptr, 10));
    }
    double number = 0;
    const auto parsed = std::from_chars(at_, end_, number);
    const char* const start = std::exchange(at_, parsed.ptr);
    if (parsed.ec == std::errc()) return Ref(PyFloat_FromDouble(number));
    return Ref(PyFloat_FromString(MakeBytes({start, at_}).get()));  // 1e999.
  }

  // Eight bytes at a time.
  void SkipToQuoteOrEscape() {
    constexpr uint64_t kOnes = 0x0101010101010101;
    for (;; at_ += sizeof(uint64_t)) {
      const auto word = wire::LoadPlain<uint64_t>(at_);
      const uint64_t quotes = word ^ kOnes * '"';
      const uint64_t escapes = word ^ kOnes * '\\';
      const uint64_t found =
          (((quotes - kOnes) & ~quotes) | ((escapes - kOnes) & ~escapes)) &
          kOnes << 7;
      if (found == 0) continue;
      at_ += std::countr_zero(found) / 8;
      return;
    }
  }

  // Valid until the next call, and padded.
  std::string_view TakeString() {
    const char* start = ++at_;
    SkipToQuoteOrEscape();
    if (*at_ == '"') [[likely]] {
      return {start, at_++};
    }
    static auto* const text = new wire::Buffer;
    for (text->Truncate(); *at_ != '"'; SkipToQuoteOrEscape()) {
      text->append({start, at_});
      TakeEscape(*text);
      start = at_;
    }
    text->append({start, at_++});
    return text->view();
  }

  static uint32_t CodeUnitAt(const char* escape) {
    uint32_t unit = 0;
    std::from_chars(escape + 2, escape + 6, unit, 16);
    return unit;
  }

  void TakeEscape(wire::Buffer& out) {
    if (const char letter = at_[1]; letter != 'u') {
      const size_t index = std::string_view("bfnrt").find(letter);
      out.Put(index != std::string_view::npos ? "\b\f\n\r\t"[index] : letter);
      at_ += 2;
      return;
    }
    uint32_t code = CodeUnitAt(at_);
    at_ += 6;
    if (code >> 10 == 0xD800 >> 10 && at_[0] == '\\' && at_[1] == 'u' &&
        CodeUnitAt(at_) >> 10 == 0xDC00 >> 10) {
      code = 0x10000 + ((code & 0x3FF) << 10 | (CodeUnitAt(at_) & 0x3FF));
      at_ += 6;
    }
    // As UTF-8, in which half a pair stays what it is.
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    out.Put(static_cast<char>("\x00\xC0\xE0\xF0"[more] | code >> 6 * more));
    while (more-- > 0)
      out.Put(static_cast<char>(0x80 | (code >> 6 * more & 0x3F)));
  }

  const char* at_;
  const char* const end_;
};

}  // namespace

Ref MakeJsonValue(std::string_view json) {
  return JsonBuilder(json).TakeValue();
}

}  // namespace millrace::python
