// Counts, totals and averages the rows of tables, for each value of some
// fields.

#include <millrace/millrace.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tables/row_key.h"

namespace {

using millrace::Decimal;

enum Operation { kSum, kMean, kMin, kMax, kDistinct, kCount };
constexpr std::array<std::string_view, 6> kOperationNames = {
    "sum", "mean", "min", "max", "distinct", "count"};

template <typename Plain>
char* Put(char* at, const Plain& plain) {
  return static_cast<char*>(std::memcpy(at, &plain, sizeof plain)) +
         sizeof plain;
}
template <typename Plain>
Plain Get(const char* at) {
  Plain plain;
  std::memcpy(&plain, at, sizeof plain);
  return plain;
}

// What some rows come to in one operation on numbers.
struct Part {
  static constexpr size_t kBytes = 13;
  // As a scale: the number is too long, and its text is at the value's end.
  static constexpr uint8_t kSpelledOut = 255;

  static Part Read(const char* at) {
    return {{Get<int64_t>(at), Get<uint8_t>(at + 12)}, Get<uint32_t>(at + 8)};
  }
  char* Write(char* at) const {
    return Put(Put(Put(at, number.units), count), number.scale);
  }

  // False if the result would not fit.
  bool Take(Operation operation, const Part& other) {
    if (other.count == 0) return true;
    if (count == 0) number = other.number;
    const bool fits =
        count == 0 || (operation == kMin   ? number.KeepLeast(other.number)
                       : operation == kMax ? number.KeepGreatest(other.number)
                                           : number.Add(other.number));
    count += other.count;
    return fits;
  }

  millrace::SmallDecimal number;
  uint32_t count;
};

// The same for all the rows of a group.
struct Total {
  void Take(Operation operation, const Decimal& other, uint32_t others) {
    if (others == 0) return;
    if (operation == kSum || operation == kMean) {
      number += other;
    } else if (count == 0 ||
               (operation == kMin ? other < number : other > number)) {
      number = other;
    }
    count += others;
  }

  Decimal number;
  uint64_t count = 0;
};

struct Result {
  Operation operation;
  std::optional<millrace::Field> field;
  Total total;  // In Reduce.
};

// A value holds a count of rows, the Cell::Type of each field of the key, a
// Part for each operation on numbers, and any numbers that are spelled out.
//
// For `distinct`, each row also gives a key that goes on after its group with
// the field's text. The engine sorts those, so no group need fit in memory.
class Group {
 public:
  static constexpr auto kCombiner = millrace::kMerge;

  explicit Group(bool has_subkeys = false) : has_subkeys_(has_subkeys) {
    for (const millrace::Field& field : by_.fields()) AddColumn(field.name());
    for (const std::string& text : millrace::SettingList("compute"))
      AddResult(text);
    if (results_.empty()) AddResult("count");
    for (Result& result : results_) {
      (result.operation == kDistinct ? distinct_ : numeric_).push_back(&result);
      if (result.operation == kCount) numeric_.pop_back();
    }
    value_.resize(size_ = parts_at_ + numeric_.size() * Part::kBytes);
  }

  std::vector<std::string> Columns() const { return columns_; }

  void Map(const millrace::Row& row, millrace::Emitter& out) {
    char* next = Put(value_.data(), uint32_t{1});
    for (const millrace::Field& field : by_.fields())
      next = Put(next, row[field].type());
    spelled_out_.clear();
    for (const Result* result : numeric_) {
      const millrace::Cell cell = row[*result->field];
      const std::optional<millrace::SmallDecimal> number = cell.ShortNumber();
      next = (number ? Part{*number, 1} : PartOf(cell)).Write(next);
    }
    const std::string_view value =
        spelled_out_.empty() ? value_ : spelled_out_.insert(0, value_);
    if (!has_subkeys_) return out.Emit(by_.Of(row), value);

    millrace::Key& key = by_.Encoded(row).EndGroup();
    out.Emit(key, value);
    const size_t group_size = std::string_view(key).size();
    for (size_t i = 0; i < distinct_.size(); ++i) {
      const millrace::Cell cell = row[*distinct_[i]->field];
      const auto which = static_cast<char>(i);
      if (cell.has_value())
        out.Emit(key.Clear(group_size).AddBytes({&which, 1}).AddBytes(cell));
    }
  }

  // Without `by` there is one row, even for no input.
  void FinishMap(millrace::Emitter& out) const {
    if (by_.fields().empty())
      out.Emit(std::string(has_subkeys_ ? 1 : 0, '\0'),
               std::string(size_, '\0'));
  }

  bool Merge(millrace::HeldValue held, std::string_view later) {
    if (held.size != size_ || later.size() != size_) return later.empty();
    uint32_t rows = 0;
    if (__builtin_add_overflow(Get<uint32_t>(held.data),
                               Get<uint32_t>(later.data()), &rows))
      return false;
    char* const parts = held.data + parts_at_;
    for (size_t i = 0; i < numeric_.size(); ++i) {
      Part part = unmerged_[i] = Part::Read(parts + i * Part::kBytes);
      if (!part.Take(numeric_[i]->operation,
                     Part::Read(&later[parts_at_ + i * Part::kBytes]))) {
        while (i-- > 0) unmerged_[i].Write(parts + i * Part::kBytes);
        return false;
      }
      part.Write(parts + i * Part::kBytes);
    }
    Put(held.data, rows);
    for (size_t at = kTypesAt; at < parts_at_; ++at)
      held.data[at] = std::max(held.data[at], later[at]);
    return true;
  }

  void Reduce(std::string_view key, millrace::Values& values,
              millrace::RowOutput& out) {
    rows_ = 0;
    types_.assign(by_.fields().size(), millrace::Cell::kNull);
    for (Result& result : results_) result.total = {};
    subkey_.clear();
    for (const std::string_view value : values) {
      if (!value.empty()) {
        AddUp(value);
      } else if (const auto subkey = values.key().substr(key.size() + 1);
                 subkey != subkey_) {
        ++distinct_[static_cast<uint8_t>(subkey[0])]->total.count;
        subkey_ = subkey;
      }
    }
    millrace::KeyReader parts(key);
    const bool is_plain = types_.size() == 1 && !has_subkeys_;
    for (const millrace::Cell::Type type : types_) {
      out.Add(millrace::Cell(is_plain ? key : parts.Next<std::string_view>(),
                             type));
    }
    for (const Result& result : results_) Write(result, out);
    out.EndRow();
  }

 private:
  static constexpr size_t kTypesAt = sizeof(uint32_t);

  // As when a count is made of an earlier step's counts.
  void AddColumn(std::string name) {
    while (std::ranges::count(columns_, name) > 0) name += "_2";
    columns_.push_back(name);
  }

  void AddResult(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    const auto [name, field] = millrace::Cut(text, ':');
    const auto operation = static_cast<Operation>(
        std::ranges::find(kOperationNames, name) - kOperationNames.begin());
    if (operation > kCount || (operation == kCount) != field.empty()) {
      throw millrace::Refusal(
          "-D compute: expected count, sum:FIELD, min:FIELD, max:FIELD, "
          "mean:FIELD or distinct:FIELD, not \"" +
          std::string(text) + "\"");
    }
    if (results_.size() == unmerged_.size())
      throw millrace::Refusal("-D compute: it takes at most 256 results");
    AddColumn(std::string(name).append(field.empty() ? "" : "_").append(field));
    results_.push_back({operation});
    if (!field.empty()) results_.back().field.emplace(std::string(field));
  }

  __attribute__((noinline)) Part PartOf(const millrace::Cell& cell) {
    const std::optional<Decimal> number = cell.Number();
    if (!number) return {};
    if (const auto small = number->Small()) return {*small, 1};
    spelled_out_.append(number->Text()).push_back(' ');
    return {{0, Part::kSpelledOut}, 1};
  }

  void AddUp(std::string_view value) {
    rows_ += Get<uint32_t>(value.data());
    for (size_t i = 0; i < types_.size(); ++i) {
      types_[i] =
          std::max(types_[i], Get<millrace::Cell::Type>(&value[kTypesAt + i]));
    }
    std::string_view spelled_out = value.substr(size_);
    for (size_t i = 0; i < numeric_.size(); ++i) {
      const Part part = Part::Read(&value[parts_at_ + i * Part::kBytes]);
      Decimal number = part.number;
      if (part.number.scale == Part::kSpelledOut) {
        const auto [text, rest] = millrace::Cut(spelled_out, ' ');
        number = millrace::ValueAs<Decimal>(text);
        spelled_out = rest;
      }
      numeric_[i]->total.Take(numeric_[i]->operation, number, part.count);
    }
  }

  void Write(const Result& result, millrace::RowOutput& out) const {
    const auto& [number, count] = result.total;
    if (result.operation == kCount || result.operation == kDistinct) {
      out.Add(result.operation == kCount ? rows_ : count);
    } else if (count == 0) {
      out.Add(std::nullopt);
    } else if (result.operation == kMean) {
      out.Add(number.DividedBy(count));
    } else {
      out.Add(number);
    }
  }

  const bool has_subkeys_;
  apps::RowKey by_{"by"};
  std::vector<std::string> columns_;
  std::vector<Result> results_;
  std::vector<Result*> numeric_;
  std::vector<Result*> distinct_;
  const size_t parts_at_ = kTypesAt + by_.fields().size();
  size_t size_ = 0;  // Of a value in which nothing is spelled out.

  // These are members only to keep their memory from call to call.
  std::string value_;
  std::string spelled_out_;
  std::array<Part, 256> unmerged_;
  uint64_t rows_ = 0;
  std::vector<millrace::Cell::Type> types_;
  std::string subkey_;
};

struct GroupWithDistinct : Group {
  static constexpr char kGroupSeparator = '\0';
  GroupWithDistinct() : Group(/*has_subkeys=*/true) {}
};

}  // namespace

MILLRACE_FORMS(millrace::Form<GroupWithDistinct>("compute=*distinct:*"),
               millrace::Form<Group>());
MILLRACE_HELP(
    "Writes a row for each group of the rows of CSV, TSV or JSON-lines files.");
MILLRACE_SETTINGS(
    {"by", "FIELD,... that make a group (default: none, for one row in all)"},
    {"compute",
     "any of count, sum:FIELD, min:FIELD, max:FIELD, mean:FIELD and "
     "distinct:FIELD, with "
     "commas between them (default: count)"});
