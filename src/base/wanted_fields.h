// What a program has asked to get of each row, and how it writes rows.

#ifndef MILLRACE_BASE_WANTED_FIELDS_H_
#define MILLRACE_BASE_WANTED_FIELDS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "millrace/abi.h"
#include "proto/job.pb.h"

namespace millrace {

// A field, or some columns as the job writes them; see `want_cells` in abi.h.
struct WantedField {
  enum class Kind {
    kField,
    kColumns,
    kWholeRow,
    kEachCell  // The bytes of an MrField for each cell of CSV. JSON has none.
  };

  bool IsFor(uint32_t its_input) const {
    return input == MR_ALL_INPUTS || input == its_input;
  }

  Kind kind = Kind::kField;
  uint32_t input = MR_ALL_INPUTS;
  std::vector<std::string>
      names;  // Of the field, or of each column in the output.
  std::vector<size_t> sources;  // Of each column among the input's.
  bool must_occur = true;       // In some line of JSON; else it only warns.
};

// As an MrRowFormat.
inline uint32_t AbiRowFormat(const RowFormat& format) {
  const uint32_t kind = format.records() == InputFormat::JSONL ? MR_ROWS_JSONL
                        : format.records() == InputFormat::TSV ? MR_ROWS_TSV
                                                               : MR_ROWS_CSV;
  return kind | (format.has_no_header() ? MR_ROWS_NO_HEADER : 0);
}

}  // namespace millrace

#endif  // MILLRACE_BASE_WANTED_FIELDS_H_
