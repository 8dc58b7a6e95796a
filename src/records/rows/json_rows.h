// The fields of JSON lines.

#ifndef MILLRACE_RECORDS_ROWS_JSON_ROWS_H_
#define MILLRACE_RECORDS_ROWS_JSON_ROWS_H_

#include <memory>
#include <string_view>

#include "records/rows/row_parser.h"

namespace millrace {

std::unique_ptr<RowParser> MakeJsonParser();

// Removes the first line that is not blank from `lines`, and returns it without
// the blanks around it. Empty if there is none.
std::string_view TakeJsonLine(std::string_view& lines);

}  // namespace millrace

#endif  // MILLRACE_RECORDS_ROWS_JSON_ROWS_H_
