// Writes each distinct record once, or the first row of each key. The input
// need not be sorted.

#include <millrace/millrace.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tables/row_key.h"

namespace {

struct UniqRecords {
  // It drops the repeats early.
  static constexpr auto kCombiner = millrace::kMax;

  // The value is 1 for a line, and 0 for any other record.
  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view record : chunk.Records()) {
      out.Emit(record, chunk.has_lines() ? 1 : 0);
    }
  }

  void Reduce(std::string_view record, millrace::Values& is_line,
              millrace::Output& out) const {
    out.Raw(record, is_line.Sum() > 0 ? "\n" : ending);
  }

  const std::string_view ending = millrace::RecordEnding();
};

struct WritesRows {
  static constexpr auto kColumnNeed = millrace::kWholeRows;
  std::vector<std::string> Columns() const { return whole.names(); }

  millrace::Cells whole;
};

struct KeepsFirstRow : WritesRows {
  static constexpr auto kCombiner = millrace::kMerge;
  static void Merge(millrace::HeldValue /*first*/, std::string_view /*later*/) {
  }

  KeepsFirstRow() {
    if (by.fields().empty()) throw millrace::Refusal("-D by names no field");
  }

  apps::RowKey by{"by"};
};

struct UniqRows : KeepsFirstRow {
  void Map(const millrace::Row& row, millrace::Emitter& out) {
    out.Emit(by.Of(row), row[whole]);
  }

  void Reduce(std::string_view /*key*/, millrace::Values& rows,
              millrace::RowOutput& out) const {
    out.Add(whole, *rows.begin()).EndRow();
  }
};

// For `order=input`, one step finds the first of each with its place in the
// input, and a second sorts them by that.

class Places {
 public:
  Places() {
    if (millrace::Setting("order") != "input")
      throw millrace::Refusal("-D order can only be input");
  }

  int64_t Next() { return next_++; }

 private:
  int64_t next_ = int64_t{millrace::TaskNumber()} << 40;
};

struct PlaceRecords {
  static constexpr auto kCombiner = millrace::kMin;

  void Map(const millrace::Chunk& chunk, millrace::Emitter& out) {
    for (const std::string_view record : chunk.Records())
      out.Emit(record, places.Next());
  }

  void Reduce(std::string_view record, millrace::Values& found_at,
              millrace::Emitter& out) {
    out.Emit(found_at.Least(),
             text.assign(record).append(millrace::RecordEnding()));
  }

  Places places;
  std::string text;
};

struct PlaceRows : KeepsFirstRow {
  void Map(const millrace::Row& row, millrace::Emitter& out) {
    const int64_t place = places.Next();
    value.assign(reinterpret_cast<const char*>(&place), sizeof place)
        .append(row[whole]);
    out.Emit(by.Of(row), value);
  }

  static void Reduce(std::string_view /*key*/, millrace::Values& rows,
                     millrace::Emitter& out) {
    const std::string_view first = *rows.begin();
    int64_t place = 0;
    first.copy(reinterpret_cast<char*>(&place), sizeof place);
    out.Emit(place, first.substr(sizeof place));
  }

  Places places;
  std::string value;
};

struct RecordsInOrder {
  static constexpr bool kTotalOrder = true;

  static void Reduce(std::string_view /*place*/, millrace::Values& record,
                     millrace::Output& out) {
    out.Raw(*record.begin());
  }
};

struct RowsInOrder : WritesRows {
  static constexpr bool kTotalOrder = true;

  void Reduce(std::string_view /*place*/, millrace::Values& row,
              millrace::RowOutput& out) const {
    out.Add(whole, *row.begin()).EndRow();
  }
};

}  // namespace

MILLRACE_FORMS(millrace::Form<PlaceRows, RowsInOrder>("by=* order=*"),
               millrace::Form<UniqRows>("by=*"),
               millrace::Form<PlaceRecords, RecordsInOrder>("order=*"),
               millrace::Form<UniqRecords>());
MILLRACE_HELP(
    "Drops repeated lines, or the rows of CSV, TSV or JSON-lines files that "
    "repeat a key.");
MILLRACE_SETTINGS({"by",
                   "FIELD,... that make the key, whose first row is kept"},
                  {"order", "input, to keep the order of the input"});
