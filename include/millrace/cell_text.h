// How cells are spelled in CSV, TSV and JSON. The host spells them with this
// too. `out` is anything with append(std::string_view).

#ifndef MILLRACE_CELL_TEXT_H_
#define MILLRACE_CELL_TEXT_H_

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "millrace/abi.h"

namespace millrace {
inline namespace sdk {

namespace detail {

// Quotes it if it holds a quote, a line end or one of `separators`.
template <typename Out>
void AppendCsvCell(std::string_view text, std::string_view separators,
                   Out& out) {
  if (std::none_of(text.begin(), text.end(), [&](char c) {
        return c == '"' || c == '\n' || c == '\r' ||
               std::find(separators.begin(), separators.end(), c) !=
                   separators.end();
      })) {
    out.append(text);
    return;
  }
  out.append("\"");
  for (size_t end = 0; (end = text.find('"') + 1) != 0;
       text.remove_prefix(end)) {
    out.append(text.substr(0, end));
    out.append("\"");
  }
  out.append(text);
  out.append("\"");
}

// Quotes leave readers in no doubt about the separator.
template <typename Out>
void AppendHeaderCell(std::string_view name, Out& out) {
  AppendCsvCell(name, ",;|\t", out);
}

template <typename Out>
void AppendJsonString(std::string_view text, Out& out) {
  const auto is_special = [](unsigned char c) {
    return c < ' ' || c == '"' || c == '\\';
  };
  out.append("\"");
  for (;;) {
    const size_t plain =
        std::find_if(text.begin(), text.end(), is_special) - text.begin();
    out.append(text.substr(0, plain));
    if (plain == text.size()) break;
    const char c = text[plain];
    if (const size_t at = std::string_view("\"\\\n\r\t").find(c);
        at != std::string_view::npos) {
      const char escape[] = {'\\', "\"\\nrt"[at]};
      out.append(std::string_view(escape, sizeof escape));
    } else {
      const char escape[] = {'\\', 'u',          '0',
                             '0',  "01"[c / 16], "0123456789abcdef"[c % 16]};
      out.append(std::string_view(escape, sizeof escape));
    }
    text.remove_prefix(plain + 1);
  }
  out.append("\"");
}

inline std::string_view SeparatorOf(uint32_t row_format) {
  return (row_format & ~MR_ROWS_NO_HEADER) == MR_ROWS_TSV ? "\t" : ",";
}

inline bool IsJson(uint32_t row_format) {
  return (row_format & ~MR_ROWS_NO_HEADER) == MR_ROWS_JSONL;
}

// `kind` is an MrFieldKind.
template <typename Out>
void AppendCell(std::string_view text, uint32_t kind, uint32_t row_format,
                Out& out) {
  if (!IsJson(row_format)) {
    AppendCsvCell(text, SeparatorOf(row_format), out);
  } else if ((kind & MR_FIELD_TYPE) == MR_FIELD_TEXT) {
    AppendJsonString(text, out);
  } else {
    out.append(kind == MR_FIELD_NULL ? "null" : text);
  }
}

// `"NAME":` for each. A name that comes again gets a number, or readers would
// keep only one of the two.
inline std::vector<std::string> JsonKeys(
    const std::vector<std::string>& names) {
  std::set<std::string> taken(names.begin(), names.end());
  std::set<std::string> seen;
  std::vector<std::string> keys;
  int number = 1;
  for (const std::string& name : names) {
    std::string unique = name;
    if (!seen.insert(name).second) {
      while (!taken.insert(unique).second)
        unique = name + "_" + std::to_string(++number);
    }
    AppendJsonString(unique, keys.emplace_back());
    keys.back() += ':';
  }
  return keys;
}

}  // namespace detail

}  // namespace sdk
}  // namespace millrace

#endif  // MILLRACE_CELL_TEXT_H_
