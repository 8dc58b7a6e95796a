// The Python process that started this one, and shows its messages.

#ifndef MILLRACE_BASE_CALLER_H_
#define MILLRACE_BASE_CALLER_H_

#include <string_view>

namespace millrace {

// Each goes to the caller as this byte, a text and a NUL.
enum class News : char {
  kInfo = 'i',
  kWarning = 'w',
  kError = 'e',
  kProgress = 'p',
  kPartialInput = 'u',  // Some of the input is left unread.
  kReport = 'r'         // At the end, in JSON.
};

// Takes over `socket`. This process gets SIGTERM when the other end closes.
// Call it before any thread starts.
void AttachCaller(int socket);
bool HasCaller();

// Does nothing, and returns false, if there is no caller.
bool TellCaller(News kind, std::string_view text = "");

}  // namespace millrace

#endif  // MILLRACE_BASE_CALLER_H_
