// Plugins as users would write them with typed keys, typed values and rows.
// `-D job=NAME` picks one.

#include <millrace/millrace.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace {

using millrace::Emitter;
using millrace::Field;
using millrace::Row;
using millrace::Values;

// Tuples as keys, and doubles as values.
struct Tuples {
  static constexpr bool kTotalOrder = true;

  void Map(const Row& row, Emitter& out) const {
    out.Emit(std::tuple(*row[x].Double(), row[name].text()),
             *row[x].Double() / 2);
  }

  static void Reduce(std::tuple<double, std::string_view> key, Values& halves,
                     millrace::Output& out) {
    double total = 0;
    for (const double half : halves.As<double>()) total += half;
    out.Line(std::get<0>(key), ' ', std::get<1>(key), ' ', total);
  }

  Field name{"name"};
  Field x{"x"};
};

// Integers as keys, and structs as values, with a Merge that keeps their order.
struct Structs {
  struct Span {
    int64_t first;
    int64_t last;
    int64_t count;
  };

  static constexpr auto kCombiner = millrace::kMerge;
  static constexpr bool kTotalOrder = true;

  static std::vector<std::string> Columns() {
    return {"x", "first", "last", "count"};
  }

  void Map(const Row& row, Emitter& out) const {
    const int64_t at = *row[id].Integer();
    out.Emit(*row[x].Integer(), Span{at, at, 1});
  }

  // It declines now and then, as one does when a number would overflow.
  static bool Merge(Span& held, const Span& later) {
    if (later.first % 7 == 0) return false;
    held = {held.first, later.last, held.count + later.count};
    return true;
  }

  static void Reduce(int64_t key, Values& spans, millrace::RowOutput& out) {
    Span all = {};
    for (const Span span : spans.As<Span>())
      all = {all.count > 0 ? all.first : span.first, span.last,
             all.count + span.count};
    out.Write(key, all.first, all.last, all.count);
  }

  Field id{"id"};
  Field x{"x"};
};

// Decimals under a built-in combiner.
struct Totals {
  static constexpr auto kCombiner = millrace::kSum;

  void Map(const Row& row, Emitter& out) const {
    if (const auto number = row[x].Number()) out.Emit(row[name], *number);
  }

  static void Reduce(std::string_view key, Values& numbers,
                     millrace::Output& out) {
    out.Write(key, numbers.Total());
  }

  Field name{"name"};
  Field x{"x"};
};

// Whole rows, with no Reduce.
struct Filter {
  static constexpr auto kColumnNeed = millrace::kWholeRows;

  std::vector<std::string> Columns() const { return whole.names(); }

  void Map(const Row& row, millrace::RowOutput& out) const {
    if (row[x].Number() > millrace::Decimal(0))
      out.Add(whole, row[whole]).EndRow();
  }

  Field x{"x"};
  millrace::Cells whole;
};

struct Mistyped {
  static void Map(const millrace::Chunk& /*chunk*/, Emitter& out) {
    out.Emit(1, 1);
  }
  static void Reduce(std::string_view key, Values& values,
                     millrace::Output& out) {
    out.Write(key, values.Count());
  }
};

struct Overflows {
  static constexpr auto kCombiner = millrace::kSum;
  static void Map(const millrace::Chunk& /*chunk*/, Emitter& out) {
    out.Emit("k", INT64_MAX);
    out.Emit("k", 1);
  }
  static void Reduce(std::string_view key, Values& values,
                     millrace::Output& out) {
    out.Write(key, values.Sum());
  }
};

struct Records {
  static void Map(const millrace::Chunk& chunk, Emitter& out) {
    for (const std::string_view record : chunk.Records()) {
      if (record == "bad") throw std::invalid_argument("a bad record");
      std::string json;
      millrace::detail::AppendJsonString(record, json);
      out.Emit(json);
    }
  }
};

}  // namespace

using millrace::Form;
MILLRACE_FORMS(Form<Tuples>("job=tuples"), Form<Structs>("job=structs"),
               Form<Totals>("job=totals"), Form<Filter>("job=filter"),
               Form<Mistyped>("job=mistyped"), Form<Overflows>("job=overflows"),
               Form<Records>());
