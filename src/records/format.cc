#include "records/format.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "records/byte_source.h"

namespace millrace {
namespace {

constexpr uint64_t kDefaultRecordLimit = 64 << 20;
constexpr uint64_t kDefaultFileLimit = 1 << 30;

uint64_t MachineLimit() {
  static const uint64_t limit =
      std::min(UsableMemory(), UsableAddressSpace()) / 2;
  return limit;
}

}  // namespace

uint64_t RecordLimit(const InputFormat& format) {
  uint64_t limit = format.max_record_bytes();
  if (limit == 0) {
    limit = format.records() == InputFormat::WHOLE_FILE ? kDefaultFileLimit
                                                        : kDefaultRecordLimit;
  }
  return std::min(limit, MachineLimit());
}

absl::Status RecordTooLarge(const InputFormat& format, std::string_view name,
                            uint64_t offset) {
  const uint64_t limit = RecordLimit(format);
  return BadInput(
      name, fmt::format(
                "the record at offset {}{} is larger than {} bytes; {}", offset,
                format.records() == InputFormat::WHOLE_FILE
                    ? ", which is the whole file,"
                    : "",
                limit,
                limit < MachineLimit()
                    ? "--max-record raises the limit"
                    : "--max-record cannot go past half of the memory"));
}

absl::Status RecordIncomplete(const InputFormat& format, std::string_view name,
                              uint64_t offset) {
  const bool fixed = format.records() == InputFormat::FIXED;
  return BadInput(
      name,
      fmt::format("the last record, at offset {}, has fewer than {} {}", offset,
                  fixed ? format.record_bytes() : LinesPerRecord(format),
                  fixed ? "bytes" : "lines"));
}

}  // namespace millrace
