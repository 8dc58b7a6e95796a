// Checks a line of JSON and picks values from it, in one pass. This is the only
// user of simdjson.

#ifndef MILLRACE_RECORDS_ROWS_JSON_WALKER_H_
#define MILLRACE_RECORDS_ROWS_JSON_WALKER_H_

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "millrace/abi.h"
#include "records/rows/row_parser.h"

namespace millrace {

bool IsUtf8(std::string_view text);

class JsonWalker {
 public:
  // One of the top level.
  struct Member {
    std::string_view name;
    std::string_view spelling;  // Of its value.
    MrField value;
  };

  // Each path is a key, or keys with dots between them for nested objects. A
  // key may hold dots itself. An empty path is passed over.
  static std::unique_ptr<JsonWalker> Create(
      const std::vector<std::string>& paths);
  virtual ~JsonWalker() = default;

  // Says that the next lines are those of `text`, which may make them faster.
  virtual void Expect(std::string_view text) = 0;

  // `line` has a line end and MR_PADDING bytes after it. Sets `fields[i]` if it
  // has path i, and appends to `members` unless that is null. Text that had to
  // be unescaped lies in `batch`. Returns what is wrong with the line, or
  // nothing.
  virtual std::string_view Walk(std::string_view line, MrField* fields,
                                std::vector<Member>* members,
                                RowBatch& batch) = 0;
};

}  // namespace millrace

#endif  // MILLRACE_RECORDS_ROWS_JSON_WALKER_H_
