// Finding a column by its name, as people write it.

#ifndef MILLRACE_TEXT_COLUMN_NAMES_H_
#define MILLRACE_TEXT_COLUMN_NAMES_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

using Names = std::span<const std::string>;

// The columns called `name`; or if there are none, and unless `exact`, those
// that differ from it only in case, padding or the way that accents are
// written.
std::vector<size_t> FindColumns(Names columns, std::string_view name,
                                bool exact = false);

// For each of `own`, its place in `all`, or all.size() if it has none. Exact
// names go first, and no place is given twice.
std::vector<size_t> MatchColumns(Names own, Names all, bool exact);

// Whether `cell` is a word such as "Total", which spreadsheets put before sums.
bool IsTotalLabel(std::string_view cell);

}  // namespace millrace

#endif  // MILLRACE_TEXT_COLUMN_NAMES_H_
