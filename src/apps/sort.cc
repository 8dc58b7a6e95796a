// Sorts records in byte order, or rows by their fields: `cat mr-out-*` is
// sorted.

#include <millrace/millrace.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace {

struct SortRecords {
  // The value is what must follow the record: binary ones get no newline.
  template <typename Out>
  void Map(const millrace::Chunk& chunk, Out& out) {
    for (const std::string_view record : chunk.Records()) {
      out.Emit(record,
               chunk.has_lines() ? std::string_view(record.end(), 1) : ending);
    }
  }

  static void Write(std::string_view record, std::string_view its_ending,
                    millrace::Output& out) {
    out.Raw(record, its_ending);
  }

  using Input = millrace::Chunk;
  using Output = millrace::Output;
  const std::string_view ending = millrace::RecordEnding();
};

class SortRows {
 public:
  static constexpr auto kColumnNeed = millrace::kWholeRows;
  using Input = millrace::Row;
  using Output = millrace::RowOutput;

  SortRows() {
    for (const std::string& text : millrace::SettingList("by")) {
      const size_t colon = text.rfind(':');
      const std::string flags =
          colon == std::string::npos ? "" : text.substr(colon + 1);
      const bool numeric = flags == "n" || flags == "nr" || flags == "rn";
      const bool reverse = flags == "r" || flags == "nr" || flags == "rn";
      order_.push_back(
          {millrace::Field(numeric || reverse ? text.substr(0, colon) : text),
           numeric, reverse});
    }
    if (order_.empty()) throw millrace::Refusal("-D by names no field");
  }

  std::vector<std::string> Columns() const { return whole_.names(); }

  template <typename Out>
  void Map(const millrace::Row& row, Out& out) {
    key_.Clear();
    for (const Order& order : order_) {
      const auto add = [&](const auto& part) {
        order.reverse ? key_.AddDescending(part) : key_.Add(part);
      };
      if (!order.numeric) {
        add(row[order.field].text());
      } else if (const auto number = row[order.field].Number()) {
        add(*number);
      } else {
        key_.AddLast();
      }
    }
    out.Emit(key_, row[whole_]);
  }

  void Write(std::string_view /*key*/, std::string_view cells,
             millrace::RowOutput& out) const {
    out.Add(whole_, cells).EndRow();
  }

 private:
  struct Order {
    millrace::Field field;
    bool numeric;
    bool reverse;
  };

  std::vector<Order> order_;
  millrace::Cells whole_;
  millrace::Key key_;
};

template <typename Sort>
struct All : Sort {
  static constexpr bool kTotalOrder = true;

  void Map(const typename Sort::Input& input, millrace::Emitter& out) {
    Sort::Map(input, out);
  }

  void Reduce(std::string_view key, millrace::Values& values,
              typename Sort::Output& out) {
    for (const std::string_view value : values) Sort::Write(key, value, out);
  }
};

// For `limit`: each map passes on only the pairs that may be among the first.
template <typename Sort>
class First : public Sort {
 public:
  static constexpr uint32_t kDefaultReducers = 1;
  static uint32_t Partition(std::string_view /*key*/, uint32_t /*partitions*/) {
    return 0;
  }

  First() {
    const std::optional<int64_t> limit =
        millrace::ParseInteger(millrace::Setting("limit"));
    if (!limit || *limit < 0)
      throw millrace::Refusal("-D limit must be a whole number");
    limit_ = *limit;
  }

  void Map(const typename Sort::Input& input, millrace::Emitter& out) {
    Sort::Map(input, *this);
    if (held_bytes_ > kMostHeld) FinishMap(out);
  }

  void Emit(std::string_view key, std::string_view value) {
    if (limit_ == 0 || (cutoff_ && key >= *cutoff_)) return;
    held_bytes_ += SizeOf(held_.emplace_back(key, value));
    if (held_.size() / 2 >= limit_ + 8) Prune();
  }

  void FinishMap(millrace::Emitter& out) {
    if (held_.size() > limit_) Prune();
    for (const auto& [key, value] : held_) out.Emit(key, value);
    held_.clear();
    held_bytes_ = 0;
  }

  void Reduce(std::string_view key, millrace::Values& values,
              typename Sort::Output& out) {
    for (const std::string_view value : values) {
      if (written_++ < limit_) Sort::Write(key, value, out);
    }
  }

 private:
  using Held = std::pair<std::string, std::string>;

  static constexpr size_t kMostHeld = 12 << 20;

  static size_t SizeOf(const Held& held) {
    return 2 * sizeof held + held.first.size() + held.second.size();
  }

  // Of equal keys the earlier wins, so later ones must beat the last that
  // stays.
  void Prune() {
    std::ranges::stable_sort(held_, {}, &Held::first);
    for (; held_.size() > limit_; held_.pop_back())
      held_bytes_ -= SizeOf(held_.back());
    cutoff_ = held_.back().first;
  }

  uint64_t limit_ = 0;
  std::vector<Held> held_;
  size_t held_bytes_ = 0;
  std::optional<std::string> cutoff_;
  uint64_t written_ = 0;
};

}  // namespace

MILLRACE_FORMS(millrace::Form<First<SortRows>>("by=* limit=*"),
               millrace::Form<All<SortRows>>("by=*"),
               millrace::Form<First<SortRecords>>("limit=*"),
               millrace::Form<All<SortRecords>>());
MILLRACE_HELP(
    "Sorts lines as bytes, or the rows of CSV, TSV or JSON-lines files by "
    "their fields.");
MILLRACE_SETTINGS({"by",
                   "FIELD[:n][r],... to sort rows by: n as a number, r in "
                   "reverse, as in bytes:nr,path"},
                  {"limit", "keep only the first N"});
