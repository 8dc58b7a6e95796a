// Diagnostics on stderr, through spdlog, or to a caller. Users' text stays
// text: whatever is logged goes through Printable.

#ifndef MILLRACE_BASE_LOG_H_
#define MILLRACE_BASE_LOG_H_

#include <string>
#include <string_view>

namespace millrace {

// Starts every line with "PROGRAM: ". Call it before any thread starts.
void InitLog(std::string_view program);

// Whether stderr is a terminal that understands escape codes.
bool StderrIsTerminal();

void LogInfo(std::string_view message);
void LogWarning(std::string_view message);
void LogError(std::string_view message);

// Valid UTF-8 with no control character but tab and newline: other controls,
// and bytes that are not UTF-8, are written as \xNN.
std::string Printable(std::string_view text);

// The start of `text` between double quotes, for a message.
std::string Quoted(std::string_view text);

}  // namespace millrace

#endif  // MILLRACE_BASE_LOG_H_
