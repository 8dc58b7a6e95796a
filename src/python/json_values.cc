#include "python/json_values.h"

#include <bit>
#include <charconv>
#include <cstring>
#include <string>

#include "base/unaligned.h"
#include "millrace/numbers.h"

namespace millrace::python {
namespace {

// These bound the memory for data in which keys are values, or nest widely.
constexpr size_t kMostShapes = 256;
constexpr size_t kMostSlots = 256;
constexpr int kRepeatsForBlank = 16;

using sdk::detail::IsDigit;

// Eight bytes at a time.
const char* FindQuoteOrEscape(const char* at) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  for (;; at += sizeof(uint64_t)) {
    const auto word = Load<uint64_t>(at);
    const uint64_t quotes = word ^ kOnes * '"';
    const uint64_t escapes = word ^ kOnes * '\\';
    const uint64_t found =
        (((quotes - kOnes) & ~quotes) | ((escapes - kOnes) & ~escapes)) &
        kOnes << 7;
    if (found != 0) return at + std::countr_zero(found) / 8;
  }
}

uint32_t CodeUnitAt(const char* escape) {
  uint32_t unit = 0;
  std::from_chars(escape + 2, escape + 6, unit, 16);
  return unit;
}

// Returns its end.
const char* AppendEscape(const char* at, wire::Buffer& out) {
  if (const char letter = at[1]; letter != 'u') {
    const size_t index = std::string_view("bfnrt").find(letter);
    out.Put(index != std::string_view::npos ? "\b\f\n\r\t"[index] : letter);
    return at + 2;
  }
  uint32_t code = CodeUnitAt(at);
  at += 6;
  if (code >> 10 == 0xD800 >> 10 && at[0] == '\\' && at[1] == 'u' &&
      CodeUnitAt(at) >> 10 == 0xDC00 >> 10) {
    code = 0x10000 + ((code & 0x3FF) << 10 | (CodeUnitAt(at) & 0x3FF));
    at += 6;
  }
  // As UTF-8, in which half a pair stays what it is.
  int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out.Put(static_cast<char>("\x00\xC0\xE0\xF0"[more] | code >> 6 * more));
  while (more-- > 0)
    out.Put(static_cast<char>(0x80 | (code >> 6 * more & 0x3F)));
  return at;
}

}  // namespace

Ref JsonValues::Make(std::string_view json) {
  at_ = json.begin();
  end_ = json.end();
  return TakeValue(top_);
}

// The next byte that is no space.
inline char JsonValues::Look() {
  while (static_cast<unsigned char>(*at_) <= ' ') ++at_;
  return *at_;
}

// Passes an opening bracket or a comma, and says whether an item follows.
inline bool JsonValues::HasItem(char closing) {
  if (Look() != closing) ++at_;
  return Look() != closing;
}

Ref JsonValues::TakeValue(Slot& slot) {
  switch (Look()) {
    case '"':
      return MakeString(TakeString(), kKeepSurrogates);
    case '{':
      return TakeObject(slot);
    case '[':
      return TakeArray(slot);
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

Ref JsonValues::TakeWord(std::string_view word, PyObject* value) {
  at_ += word.size();
  return Ref::To(value);
}

Ref JsonValues::TakeArray(Slot& slot) {
  Ref list(PyList_New(0));
  while (HasItem(']')) Check(PyList_Append(list.get(), TakeValue(slot).get()));
  ++at_;
  return list;
}

// Passes the key and its colon, if it is the slot's.
inline bool JsonValues::TakeKeyOf(const Slot& slot) {
  const size_t size = slot.spelling_size;
  if (size == 0 || std::memcmp(at_, slot.spelling.data(), size) != 0)
    return false;
  at_ += size;
  Look();
  ++at_;
  return true;
}

Ref JsonValues::TakeObject(Slot& slot) {
  if (slot.shape == nullptr && shapes_.size() < kMostShapes)
    slot.shape = &shapes_.emplace_back();
  Shape* const shape = slot.shape;
  Ref dict(shape != nullptr && shape->blank ? PyDict_Copy(shape->blank.get())
                                            : PyDict_New());
  size_t known = 0;
  bool has_more = HasItem('}');
  for (; has_more && shape != nullptr && known < shape->slots.size() &&
         TakeKeyOf(shape->slots[known]);
       has_more = HasItem('}')) {
    Slot& member = shape->slots[known++];
    Check(
        PyDict_SetItem(dict.get(), member.key.get(), TakeValue(member).get()));
  }
  if (has_more || (shape != nullptr && known < shape->slots.size())) {
    TakeOtherMembers(dict.get(), shape, known);
  } else if (shape != nullptr && !shape->blank &&
             std::cmp_equal(PyDict_Size(dict.get()), known) &&
             ++shape->repeats == kRepeatsForBlank) {
    shape->blank = Ref(PyDict_New());
    for (const Slot& member : shape->slots)
      Check(PyDict_SetItem(shape->blank.get(), member.key.get(), Py_None));
  }
  ++at_;
  return dict;
}

// The rest of an object that has only the first `known` keys of its shape,
// which then becomes its own.
void JsonValues::TakeOtherMembers(PyObject* dict, Shape* shape, size_t known) {
  if (shape != nullptr) {
    for (size_t i = known; shape->blank && i < shape->slots.size(); ++i)
      Check(PyDict_DelItem(dict, shape->slots[i].key.get()));
    shape->blank = {};
    shape->repeats = 0;
  }
  Slot unshaped;
  for (bool has_more = *at_ != '}'; has_more; has_more = HasItem('}')) {
    const bool has_slot = shape != nullptr && known < kMostSlots;
    if (has_slot && known == shape->slots.size()) shape->slots.emplace_back();
    Slot& member = has_slot ? shape->slots[known++] : unshaped;
    const char* const start = at_;
    member.key = MakeName(TakeString(), kKeepSurrogates);
    const size_t size = at_ - start;
    member.spelling_size = size <= member.spelling.size() ? size : 0;
    std::memcpy(member.spelling.data(), start, member.spelling.size());
    Look();
    ++at_;
    Check(PyDict_SetItem(dict, member.key.get(), TakeValue(member).get()));
  }
  if (shape != nullptr) shape->slots.resize(known);
}

Ref JsonValues::TakeNumber() {
  // So many digits fit in a double, which makes its division exact.
  constexpr int kMostShortDigits = 15;
  const char* const start = at_;
  const char* const digits = start + (*start == '-' ? 1 : 0);
  const char* at = digits;
  uint64_t units = 0;
  double scale = 1;
  for (; at < end_ && IsDigit(*at); ++at) units = units * 10 + (*at - '0');
  const bool has_point = at < end_ && *at == '.';
  if (has_point) {
    for (++at; at < end_ && IsDigit(*at); ++at, scale *= 10)
      units = units * 10 + (*at - '0');
  }
  const bool is_plain = at > digits && (at == end_ || (*at | 0x20) != 'e');
  at_ = at;
  if (is_plain && at - digits <= kMostShortDigits) {
    const int sign = digits > start ? -1 : 1;
    return Ref(
        has_point
            ? PyFloat_FromDouble(sign * (static_cast<double>(units) / scale))
            : PyLong_FromLongLong(sign * static_cast<int64_t>(units)));
  }
  if (is_plain && !has_point)
    return Ref(PyLong_FromString(std::string(start, at).c_str(), nullptr, 10));
  double number = 0;
  const auto parsed = std::from_chars(start, end_, number);
  at_ = parsed.ptr;
  if (parsed.ec == std::errc()) return Ref(PyFloat_FromDouble(number));
  return Ref(PyFloat_FromString(MakeBytes({start, at_}).get()));  // 1e999.
}

// Valid until the next call, and padded.
inline std::string_view JsonValues::TakeString() {
  const char* start = at_ + 1;
  at_ = FindQuoteOrEscape(start);
  if (*at_ == '"') return {start, at_++};
  for (unescaped_.Truncate(); *at_ != '"'; at_ = FindQuoteOrEscape(start)) {
    unescaped_.append({start, at_});
    start = AppendEscape(at_, unescaped_);
  }
  unescaped_.append({start, at_++});
  return unescaped_.view();
}

}  // namespace millrace::python
