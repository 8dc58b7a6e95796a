#include "records/format/line_ends.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "text/scan.h"

namespace millrace {
namespace {

class LineEndFilter : public Filter {
 public:
  explicit LineEndFilter(bool lone_too) : lone_too_(lone_too) {}

  absl::StatusOr<bool> Step(std::string_view& in, std::span<char>& out,
                            bool last) override {
    while (!out.empty() && (!in.empty() || (last && holds_return_))) {
      size_t size = 0;
      if (std::exchange(holds_return_, false)) {
        if (!in.starts_with('\n')) out[size++] = lone_too_ ? '\n' : '\r';
      } else {
        size =
            in.copy(out.data(),
                    std::min(out.size(), in.substr(0, out.size()).find('\r')));
        holds_return_ = in.substr(size).starts_with('\r');
        in.remove_prefix(size + (holds_return_ ? 1 : 0));
      }
      out = out.subspan(size);
    }
    return !holds_return_;
  }

 private:
  const bool lone_too_;
  bool holds_return_ = false;
};

}  // namespace

bool HasMacLineEnds(std::string_view head, bool is_whole_file) {
  // An editor may have added a last newline.
  if (is_whole_file && head.ends_with('\n') &&
      head.find('\n') == head.size() - 1) {
    head.remove_suffix(head.ends_with("\r\n") ? 2 : 1);
    return head.find('\r') != head.rfind('\r');
  }
  const size_t first_return = head.substr(0, head.find('\n')).find('\r');
  if (first_return == std::string_view::npos) return false;
  const std::string_view after = head.substr(first_return, kLineEndHorizon);
  return after.find('\n') == std::string_view::npos &&
         (is_whole_file || after.size() == kLineEndHorizon);
}

void ReplaceLoneCarriageReturns(std::span<char> text) {
  for (size_t i = 0; i + 1 < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
}

size_t RemoveCarriageReturns(std::span<char> lines) {
  const char* const end = lines.data() + lines.size();
  char* out = lines.data();
  for (const char* line = out; line != end;) {
    const auto* newline =
        static_cast<const char*>(std::memchr(line, '\n', end - line));
    size_t size = newline - line;
    if (size > 0 && newline[-1] == '\r') --size;
    std::memmove(out, line, size);
    out += size;
    *out++ = '\n';
    line = newline + 1;
  }
  return out - lines.data();
}

size_t RemoveMarks(std::span<char> lines) {
  size_t size = 0;
  for (std::string_view rest(lines.data(), lines.size()); !rest.empty();) {
    if (rest.starts_with(kUtf8Mark) && (size == 0 || lines[size - 1] == '\n')) {
      rest.remove_prefix(kUtf8Mark.size());
      continue;
    }
    const size_t kept = 1 + FindText(rest.substr(1), kUtf8Mark);
    if (&lines[size] != rest.data())
      std::memmove(&lines[size], rest.data(), kept);
    size += kept;
    rest.remove_prefix(kept);
  }
  return size;
}

size_t WholeLinesSize(std::string_view text) {
  const void* newline = memrchr(text.data(), '\n', text.size());
  if (newline == nullptr) return 0;
  return static_cast<const char*>(newline) - text.data() + 1;
}

size_t EndRecordsInLf(std::span<char> text, std::span<MrBytes> records) {
  char* out = text.data();
  for (MrBytes& record : records) {
    if (out != record.data) std::memmove(out, record.data, record.size);
    record.data = out;
    out += record.size;
    *out++ = '\n';
  }
  return out - text.data();
}

std::unique_ptr<Filter> MakeLineEndFilter(bool lone_too) {
  return std::make_unique<LineEndFilter>(lone_too);
}

uint64_t CountLineEnds(std::string_view text, bool may_be_lone_cr) {
  uint64_t count = CountLines(text).newlines;
  for (size_t at = 0; may_be_lone_cr && (at = text.find('\r', at) + 1) != 0;) {
    count += text.substr(at).starts_with('\n') ? 0 : 1;
  }
  return count;
}

}  // namespace millrace
