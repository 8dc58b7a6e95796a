// What each of the programs does first.

#ifndef MILLRACE_BASE_START_H_
#define MILLRACE_BASE_START_H_

#include <csignal>
#include <string_view>

#include "base/log.h"

namespace millrace {

// Call it before any thread starts.
inline void StartProgram(std::string_view name) {
  InitLog(name);
  // A write past `ulimit -f` then fails as on a full disk, with a message.
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace millrace

#endif  // MILLRACE_BASE_START_H_
