#include "records/format/delimited_records.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/status.h"
#include "records/format/format.h"
#include "text/scan.h"

namespace millrace {
namespace {

constexpr size_t kNone = std::string_view::npos;

class ViewedRecords : public RecordKind {
 public:
  explicit ViewedRecords(const InputFormat& format)
      : limit_(RecordLimit(format)) {}

  absl::StatusOr<Cut> WholeRecords(const Text& text) final {
    views_.clear();
    const size_t size = AddRecords(text.bytes, text.is_last);
    for (const MrBytes& view : views_) {
      if (view.size > limit_)
        return TooLarge(text, view.data - text.bytes.data(), limit_);
    }
    if (text.bytes.size() - size > limit_ + kReadBytes)
      return TooLarge(text, size, limit_);
    return Cut{.bytes = size, .records = views_.size(), .views = views_};
  }

  absl::StatusOr<std::vector<uint64_t>> FindCuts(
      const StoredFile& file, uint64_t step, Progress& progress) const final {
    std::vector<uint64_t> cuts = {0};
    std::string buffer(std::min<uint64_t>(4 * step + 256, 4 * kReadBytes),
                       '\0');
    for (const uint64_t place : Every(step, file.size())) {
      if (place <= cuts.back()) continue;
      MR_ASSIGN_OR_RETURN(const std::string_view text,
                          file.Read(place, buffer));
      MR_RETURN_IF_ERROR(progress.Tick(text.size()));
      const size_t start = FindSureStart(text);
      if (start != kNone && place + start < file.size())
        cuts.push_back(place + start);
    }
    return cuts;
  }

  bool CanSeek() const final { return false; }
  bool CutsAreExact() const final { return true; }

 protected:
  void Add(std::string_view record) { views_.push_back(Bytes(record)); }

 private:
  // Adds the whole records of `text`, and returns their size with their
  // endings.
  virtual size_t AddRecords(std::string_view text, bool is_last) = 0;
  // Where a record starts in a file's bytes, whatever comes before them.
  virtual size_t FindSureStart(std::string_view bytes) const = 0;

  const uint64_t limit_;
  std::vector<MrBytes> views_;
};

class Paragraphs final : public ViewedRecords {
 public:
  using ViewedRecords::ViewedRecords;

 private:
  // Where the line at `start` ends, if it is blank.
  static size_t AfterBlankLine(std::string_view text, size_t start) {
    const size_t end = text.find_first_not_of(" \t\r", start);
    return end != kNone && text[end] == '\n' ? end + 1 : kNone;
  }

  size_t AddRecords(std::string_view text, bool is_last) override {
    size_t start = 0;
    for (size_t line = 0, end = 0; (end = text.find('\n', line)) != kNone;
         line = end + 1) {
      if (AfterBlankLine(text, line) == kNone) continue;
      if (line > start) Add(text.substr(start, line - 1 - start));
      start = end + 1;
    }
    if (!is_last) return start;
    if (start < text.size()) Add(text.substr(start, text.size() - 1 - start));
    return text.size();
  }

  size_t FindSureStart(std::string_view bytes) const override {
    for (size_t line = 0; (line = bytes.find('\n', line) + 1) != 0;) {
      if (const size_t start = AfterBlankLine(bytes, line); start != kNone)
        return start;
    }
    return kNone;
  }
};

class Delimited final : public ViewedRecords {
 public:
  explicit Delimited(const InputFormat& format)
      : ViewedRecords(format),
        delimiter_(format.delimiter()),
        has_line_ends_(NeedsPlainLineEnds(format)) {}

 private:
  size_t AddRecords(std::string_view text, bool is_last) override {
    std::string_view rest = text;
    for (size_t end = 0; (end = FindText(rest, delimiter_)) < rest.size();
         rest.remove_prefix(end + delimiter_.size())) {
      Add(rest.substr(0, end));
    }
    if (!is_last) return text.size() - rest.size();
    // An editor may have added a line end after the last delimiter.
    if (!rest.empty() && rest != "\n" && rest != "\r\n") Add(rest);
    return text.size();
  }

  // In `-----`, only reading from the start tells where `--` is. So it takes a
  // delimiter that no earlier one may overlap, with or without CRs.
  size_t FindSureStart(std::string_view bytes) const override {
    const size_t size = delimiter_.size();
    for (size_t at = 2 * size; (at = bytes.find(delimiter_, at)) != kNone;
         ++at) {
      if (bytes.find(delimiter_, at - size + 1) == at &&
          !(has_line_ends_ &&
            bytes.substr(at - 2 * size, 2 * size).find('\r') != kNone)) {
        return at + size;
      }
    }
    return kNone;
  }

  const std::string_view delimiter_;
  const bool has_line_ends_;
};

}  // namespace

std::unique_ptr<RecordKind> MakeDelimitedRecords(const InputFormat& format) {
  if (format.records() == InputFormat::PARAGRAPHS)
    return std::make_unique<Paragraphs>(format);
  return std::make_unique<Delimited>(format);
}

bool NeedsPlainLineEnds(const InputFormat& format) {
  return format.records() == InputFormat::PARAGRAPHS ||
         (format.delimiter().find('\n') != kNone &&
          format.delimiter().find('\r') == kNone);
}

}  // namespace millrace
