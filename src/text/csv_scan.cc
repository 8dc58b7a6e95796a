#include "text/csv_scan.h"

#include <algorithm>
#include <optional>

#include "text/vectors.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "text/csv_scan.cc"
#include "hwy/foreach_target.h"
// Must follow foreach_target.h.
#include "text/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace millrace::HWY_NAMESPACE {

HWY_INLINE uint64_t BitsOf(const uint8_t* block, uint8_t byte) {
  return BitsWhere(block, [&](const uint8_t* p) HWY_ATTR {
    return hn::Eq(LoadBytes(p), Each(byte));
  });
}

// Bit i of the result says whether an odd number of the bits 0 to i are set.
HWY_INLINE uint64_t RunningParity(uint64_t bits) {
#pragma GCC unroll 6
  for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
  return bits;
}

// Indexes the records from `start` on, up to the first that is not RFC 4180 or
// not whole. In the others, a byte is within quotes if an odd number of them
// come before it. That holds as long as each opening quote follows a field's
// end or a closing one, and each closing one comes before a field's end or an
// opening one; so that is checked for a block before any of it is believed.
void ScanRegularCsv(std::string_view text, size_t start,
                    const CsvDialect& dialect, CsvIndex& index) {
  constexpr size_t kRound = 4 << 10;
  Blocks blocks(text, dialect.separator == 'x' ? 'y' : 'x');
  const uint64_t quotes_count = dialect.has_quotes ? ~uint64_t{0} : 0;
  const uint8_t separator = dialect.separator;
  // What the last byte of the block before was, in the lowest bit.
  uint64_t was_mark = 1;
  uint64_t was_closing = 0;
  uint64_t was_return = 0;
  uint64_t was_within = 0;  // In all bits.
  uint64_t odd = 0;
  for (size_t at = start; at < text.size() && odd == 0;) {
    index.field_ends.resize(
        std::max(index.field_ends.size(), index.fields + kRound + kBlock));
    index.fields_through.resize(
        std::max(index.fields_through.size(), index.records + kRound + kBlock));
    uint32_t* const field_ends = index.field_ends.data();
    uint32_t* record = &index.fields_through[index.records];
    uint32_t fields = index.fields;
    for (const size_t end = std::min(text.size(), at + kRound);
         at < end && odd == 0; at += kBlock) {
      const uint8_t* const block = blocks.At(at);
      const uint64_t quotes = BitsOf(block, '"') & quotes_count;
      const uint64_t separators = BitsOf(block, separator);
      const uint64_t feeds = BitsOf(block, '\n');
      const uint64_t returns = BitsOf(block, '\r');
      const uint64_t marks = quotes | separators | feeds | returns;
      const uint64_t within = RunningParity(quotes) ^ was_within;
      const uint64_t closing = quotes & ~within;
      odd = (quotes & within & ~(marks << 1 | was_mark)) |
            ((closing << 1 | was_closing) & ~marks);

      const uint64_t outside = ~within & (odd - 1) & ~odd;
      uint64_t line_ends =
          (returns | (feeds & ~(returns << 1 | was_return))) & outside;
      const uint64_t ends = line_ends | (separators & outside);
      StoreDenseBits(ends, at, field_ends + fields);
      const auto store_next = [&](uint32_t* out) HWY_ATTR {
        *out = fields + hwy::PopCount(ends & (line_ends ^ (line_ends - 1)));
        line_ends &= line_ends - 1;
      };
      const size_t count = hwy::PopCount(line_ends);
      store_next(
          record);  // Twice whatever the count, so as not to branch on it.
      store_next(record + 1);
      for (size_t i = 2; i < count; ++i) store_next(record + i);
      record += count;
      fields += hwy::PopCount(ends);

      was_mark = marks >> 63;
      was_closing = closing >> 63;
      was_return = returns >> 63;
      was_within = 0 - (within >> 63);
    }
    index.fields = fields;
    index.records = record - index.fields_through.data();
  }
  index.fields =
      index.records > 0 ? index.fields_through[index.records - 1] : 0;
}

size_t CountCsvRecords(std::string_view text, bool& is_quoted) {
  Blocks blocks(text, 0);
  uint64_t was_within = is_quoted ? ~uint64_t{0} : 0;
  size_t count = 0;
  for (size_t at = 0; at < text.size(); at += kBlock) {
    const uint8_t* const block = blocks.At(at);
    const uint64_t within = RunningParity(BitsOf(block, '"')) ^ was_within;
    count += hwy::PopCount(BitsOf(block, '\n') & ~within);
    was_within = 0 - (within >> 63);
  }
  is_quoted = was_within != 0;
  return count;
}

}  // namespace millrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace millrace {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool IsLineEnd(char c) { return c == '\n' || c == '\r'; }

void Push(uint32_t value, std::vector<uint32_t>& values, size_t& count) {
  if (count == values.size()) values.resize(2 * count + 64);
  values[count++] = value;
}

// Of the field whose opening quote is at `open`.
size_t FindClosingQuote(std::string_view text, size_t open) {
  size_t quote = text.find('"', open + 1);
  while (quote != kNone && quote + 1 < text.size() && text[quote + 1] == '"') {
    quote = text.find('"', quote + 2);
  }
  return quote;
}

// Indexes the record at `at` by the full rules, unless that takes more text.
bool ScanRecord(std::string_view text, size_t at, const CsvDialect& dialect,
                bool is_last, CsvIndex& index) {
  const auto ends_field = [&](char c) {
    return c == dialect.separator || IsLineEnd(c);
  };
  const auto find = [&](size_t from, size_t to, auto test) -> size_t {
    return std::find_if(text.begin() + from, text.begin() + to, test) -
           text.begin();
  };
  size_t fields = index.fields;
  bool is_odd = false;
  bool is_unclosed = false;
  for (bool has_ended = false; !has_ended;) {
    if (dialect.has_quotes && at < text.size() && text[at] == '"') {
      const size_t close = FindClosingQuote(text, at);
      const bool is_near =
          close != kNone && close - at <= dialect.longest_quote;
      if (is_near ? close + 1 == text.size()
                  : !is_last && text.size() - at <= dialect.longest_quote + 1) {
        return false;
      }
      is_unclosed = !is_near || (!ends_field(text[close + 1]) &&
                                 find(at, close, IsLineEnd) < close);
      if (!is_unclosed) at = close + 1;
      is_odd |= !ends_field(text[at]);
    }
    const size_t end = is_unclosed ? find(at, text.size(), IsLineEnd)
                                   : find(at, text.size(), ends_field);
    if (end == text.size()) return false;
    is_odd |=
        dialect.has_quotes && text.substr(at, end - at).find('"') != kNone;
    Push(end, index.field_ends, fields);
    has_ended = IsLineEnd(text[end]);
    at = end + 1;
  }
  if (is_odd)
    index.odd.push_back({static_cast<uint32_t>(index.records), is_unclosed});
  Push(index.fields = fields, index.fields_through, index.records);
  return true;
}

}  // namespace

size_t ScanCsv(std::string_view text, const CsvDialect& dialect, bool is_last,
               CsvIndex& index) {
  index.fields = index.records = 0;
  index.odd.clear();
  if (!is_last && text.ends_with('\r'))
    text.remove_suffix(1);  // An LF may follow.
  const auto indexed = [&] {
    return index.records == 0
               ? 0
               : AfterLineEnd(text, index.EndOf(index.records - 1));
  };
  do {
    // In so little text, no quote is too long.
    const size_t start = indexed();
    MR_BEST_FORM(ScanRegularCsv)(text.substr(0, start + dialect.longest_quote),
                                 start, dialect, index);
  } while (ScanRecord(text, indexed(), dialect, is_last, index));
  return indexed();
}

size_t CountCsvRecords(std::string_view text, bool& is_quoted) {
  return MR_BEST_FORM(CountCsvRecords)(text, is_quoted);
}

void AppendUnquoted(std::string_view field, std::string& out) {
  field.remove_prefix(1);
  for (size_t quote = 0; (quote = field.find('"')) != kNone;) {
    out.append(field.substr(0, quote));
    field.remove_prefix(quote + 1);
    if (!field.starts_with('"')) break;
    out.push_back('"');
    field.remove_prefix(1);
  }
  out.append(field);
}

std::vector<std::string> CellsOf(std::string_view text,
                                 const CsvDialect& dialect,
                                 const CsvIndex& index, size_t record,
                                 size_t start) {
  std::vector<std::string> cells;
  for (size_t field = record > 0 ? index.fields_through[record - 1] : 0;
       field < index.fields_through[record];
       start = index.field_ends[field++] + 1) {
    const std::string_view raw =
        text.substr(start, index.field_ends[field] - start);
    if (dialect.has_quotes && raw.starts_with('"')) {
      AppendUnquoted(raw, cells.emplace_back());
    } else {
      cells.emplace_back(raw);
    }
  }
  return cells;
}

}  // namespace millrace
#endif
