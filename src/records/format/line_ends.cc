#include "records/format/line_ends.h"

#include <algorithm>
#include <cstring>

#include "text/scan.h"

namespace millrace {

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

}  // namespace millrace
