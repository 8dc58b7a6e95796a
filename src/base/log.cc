#include "base/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unicode/utf8.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

#include "base/caller.h"

namespace millrace {

void InitLog(std::string_view program) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt(std::string(program)));
  // On a terminal, a message first erases the progress line.
  spdlog::set_pattern(StderrIsTerminal() ? "\x1b[K%n: %v" : "%n: %v");
}

bool StderrIsTerminal() {
  const char* term = std::getenv("TERM");
  return isatty(STDERR_FILENO) && term && std::string_view(term) != "dumb";
}

void LogInfo(std::string_view message) {
  const std::string text = Printable(message);
  if (!TellCaller(News::kInfo, text)) spdlog::info("{}", text);
}

void LogWarning(std::string_view message) {
  const std::string text = Printable(message);
  if (!TellCaller(News::kWarning, text)) spdlog::warn("warning: {}", text);
}

void LogError(std::string_view message) {
  const std::string text = Printable(message);
  if (!TellCaller(News::kError, text)) spdlog::error("error: {}", text);
}

std::string Printable(std::string_view text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  std::string result;
  for (size_t end = 0; end < text.size();) {
    const size_t start = end;
    UChar32 c = 0;
    U8_NEXT(bytes, end, text.size(), c);
    if (c == '\t' || c == '\n' || (c >= 0x20 && c < 0x7F) || c >= 0xA0) {
      result += text.substr(start, end - start);
      continue;
    }
    for (size_t i = start; i < end; ++i) {
      result += fmt::format("\\x{:02x}", bytes[i]);
    }
  }
  return result;
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 120;
  return fmt::format("\"{}\"{}", text.substr(0, kLongest),
                     text.size() > kLongest ? "..." : "");
}

}  // namespace millrace
