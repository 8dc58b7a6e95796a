// Keeps a number of long-lived child processes running. They are this same
// executable, started again, and they die with their parent.

#ifndef MILLRACE_BASE_SUPERVISOR_H_
#define MILLRACE_BASE_SUPERVISOR_H_

#include <sys/types.h>

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/file.h"

namespace millrace {

class Supervisor {
 public:
  struct Options {
    int processes = 1;
    std::vector<std::string> arguments;     // For SupervisedChild::arguments.
    std::string name = "a worker process";  // For messages.
  };

  // A child that dies is replaced. The work ends when one child calls Finish,
  // or dies three times in a row before Ready. The others are then killed, and
  // `on_end` is called once, on another thread.
  Supervisor(Options options, std::function<void(absl::Status)> on_end);
  // Kills and reaps the children, without calling `on_end`.
  ~Supervisor();

  // Gives a short text to each child's AwaitBriefing, now and in future. Call
  // it at most once.
  void Brief(std::string briefing);

  // Sends SIGTERM, and waits up to `grace` for the children to exit. They are
  // not replaced, and `on_end` is not called.
  void Terminate(std::chrono::milliseconds grace);

 private:
  // The place of one child and of those that replace it.
  struct Slot {
    pid_t pid = 0;  // Not 0 only while the child is unreaped.
    File socket;
    // A child dies with the thread that started it, so that one waits for it.
    std::thread keeper;
  };

  void Keep(Slot& slot);
  // These require `mutex_`.
  std::optional<absl::Status> KeepUntilEnd(Slot& slot,
                                           std::unique_lock<std::mutex>& lock);
  absl::Status Spawn(Slot& slot, bool replacement);
  void StopAll(int signal);

  const Options options_;
  const std::function<void(absl::Status)> on_end_;
  std::mutex mutex_;
  std::condition_variable reaped_;
  std::vector<Slot> slots_;
  std::optional<std::string> briefing_;
  bool stopping_ = false;
};

// A child's end.
class SupervisedChild {
 public:
  // Call this first in main. Empty unless a Supervisor started this process.
  // Either way it calls SpareAddressSpace. In a child, it ignores SIGPIPE and
  // makes exit() skip the destructors of what is already loaded, which might
  // wait for threads that are running.
  static std::optional<SupervisedChild> Attach(int argc, char** argv);

  const std::vector<std::string>& arguments() const { return arguments_; }
  // Whether it was started because another child died.
  bool is_replacement() const { return is_replacement_; }

  std::string AwaitBriefing() const;
  // Says that start-up worked, so that a later death is no reason to give up.
  void Ready();
  // Ends the work of all the children. The supervisor reports `status`.
  [[noreturn]] void Finish(const absl::Status& status) const;

 private:
  File socket_;
  std::vector<std::string> arguments_;
  bool is_replacement_ = false;
  bool ready_ = false;
};

// Flushes stdout and stderr and exits, from any thread, running no destructor.
[[noreturn]] void ExitNow(int status);

}  // namespace millrace

#endif  // MILLRACE_BASE_SUPERVISOR_H_
