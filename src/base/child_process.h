// A shell command on pipes, which cannot outlive its owner.

#ifndef MILLRACE_BASE_CHILD_PROCESS_H_
#define MILLRACE_BASE_CHILD_PROCESS_H_

#include <sys/types.h>

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/file.h"

namespace millrace {

// The command runs in a process group of its own. The kernel kills that group
// when this object goes, or this process, even by SIGKILL. Only Await blocks.
class ChildProcess {
 public:
  using Variables = std::map<std::string, std::string>;

  // Where the command finds a third pipe to write to. Redirections in sh go up
  // to 9, so it is in nobody's way.
  static constexpr int kReportDescriptor = 10;

  struct Ready {
    bool input = false;
    bool output = false;
    bool errors = false;
    bool reports = false;
  };
  struct Exit {
    int status = 0;
    int signal = 0;  // If not 0, what killed it.
  };

  // Runs `sh -c command` in `dir`, or here if that is empty, with default
  // signal handling and with `variables` on top of this process's.
  static absl::StatusOr<std::unique_ptr<ChildProcess>> Start(
      const std::string& command, const std::string& dir,
      const Variables& variables);

  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  // Waits until one of the `wanted` pipes is ready or the shell exits.
  absl::StatusOr<Ready> Await(Ready wanted, std::chrono::microseconds timeout);

  // Each returns how many bytes it moved, which may be none. Writing never
  // raises SIGPIPE: input that nobody reads just fills the pipe.
  absl::StatusOr<size_t> WriteInput(std::string_view bytes);
  absl::StatusOr<size_t> ReadOutput(std::span<char> buffer);
  absl::StatusOr<size_t> ReadErrors(std::span<char> buffer);
  absl::StatusOr<size_t> ReadReports(std::span<char> buffer);
  void CloseInput() { input_.write_end = {}; }

  // Bytes that were written, but that the command has yet to read.
  size_t UnreadInput() const;
  bool output_ended() const { return !output_.read_end.is_open(); }
  // How the shell ended, once Await has seen it.
  const std::optional<Exit>& exit() const { return exit_; }

 private:
  struct Pipe {
    absl::Status Open();

    File read_end;
    File write_end;
  };

  ChildProcess() = default;
  absl::Status Spawn(const std::string& command, const std::string& dir,
                     const Variables& variables);
  absl::Status TieToThisProcess() const;
  absl::Status CheckForExit();

  pid_t pid_ = 0;
  File exit_event_;
  Pipe input_;
  Pipe output_;
  Pipe errors_;
  Pipe reports_;
  Pipe lifeline_;
  std::optional<Exit> exit_;
};

}  // namespace millrace

#endif  // MILLRACE_BASE_CHILD_PROCESS_H_
