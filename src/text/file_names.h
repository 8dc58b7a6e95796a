// What a file's name says about its contents.

#ifndef MILLRACE_TEXT_FILE_NAMES_H_
#define MILLRACE_TEXT_FILE_NAMES_H_

#include <algorithm>
#include <string_view>

namespace millrace {

// `extension` is in lower case, with its dot; `name` may be in any case.
inline bool HasExtension(std::string_view name, std::string_view extension) {
  return name.size() >= extension.size() &&
         std::ranges::equal(
             name.substr(name.size() - extension.size()), extension, {},
             [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
}

// The extension of a table that the name has, or nothing. A suffix may follow
// it, as in a.csv.gz, a.csv.1 or a.csv-2024.
inline std::string_view TableExtension(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  for (;; name = name.substr(0, name.find_last_of(".-_"))) {
    for (const std::string_view extension :
         {".csv", ".tsv", ".psv", ".tab", ".jsonl", ".ndjson", ".json"}) {
      if (HasExtension(name, extension)) return extension;
    }
    if (name.find_last_of(".-_") == std::string_view::npos) return {};
  }
}

// Whether the file may start with a header, and have line breaks within quotes.
inline bool IsTableName(std::string_view name) {
  const std::string_view extension = TableExtension(name);
  return !extension.empty() && extension.find("json") == std::string_view::npos;
}

}  // namespace millrace

#endif  // MILLRACE_TEXT_FILE_NAMES_H_
