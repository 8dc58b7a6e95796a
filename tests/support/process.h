// Real processes for tests.

#ifndef MILLRACE_TESTS_SUPPORT_PROCESS_H_
#define MILLRACE_TESTS_SUPPORT_PROCESS_H_

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "support/files.h"

namespace millrace {

// Whether `condition` came true before the deadline.
[[nodiscard]] bool WaitUntil(
    const std::function<bool()>& condition,
    std::chrono::milliseconds deadline = std::chrono::seconds(60));

// A bash command, in a process group of its own, with the built programs on its
// PATH. Start it with `exec` for pid() to be the program's.
class Process {
 public:
  Process(const std::string& dir, const std::string& command);
  // Kills what is left of the group.
  ~Process();

  pid_t pid() const { return pid_; }
  void Signal(int signal) const;
  void SignalGroup(int signal) const;
  bool Running();
  // The exit status, or 128 plus the signal. Fails the test if it never ends.
  int Wait();
  // What it has written so far.
  std::string out() const { return logs_.Read("out"); }
  std::string err() const { return logs_.Read("err"); }

 private:
  TempDir logs_;
  pid_t pid_ = 0;
  std::optional<int> exit_status_;
};

struct Finished {
  int status;
  std::string out;
  std::string err;
};
Finished RunShell(const std::string& dir, const std::string& command);

}  // namespace millrace

#endif  // MILLRACE_TESTS_SUPPORT_PROCESS_H_
