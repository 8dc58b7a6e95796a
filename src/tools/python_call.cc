#include "tools/python_call.h"

#include <fcntl.h>

#include <array>
#include <cstring>
#include <string_view>

#include "base/caller.h"
#include "base/status.h"
#include "cli/command_line.h"

namespace millrace {
namespace {

absl::StatusOr<std::string> TakeContents(int fd) {
  const File file(fd, "the Python job");
  MR_ASSIGN_OR_RETURN(const uint64_t size, file.Size());
  std::string contents(size, '\0');
  MR_RETURN_IF_ERROR(file.ReadAt(0, contents.data(), size).status());
  return contents;
}

}  // namespace

absl::StatusOr<PythonCall> PythonCall::Take(int argc, char** argv) {
  PythonCall call;
  std::array<int, 4> fds = {};
  if (argc != 2 + std::ssize(fds) ||
      argv[1] != std::string_view("--from-python")) {
    for (int i = 1; i < argc; ++i)
      call.arguments.append(argv[i]).push_back('\0');
    return call;
  }
  for (size_t i = 0; i < fds.size(); ++i) {
    MR_ASSIGN_OR_RETURN(fds[i], ParseNumber(argv[2 + i], 0, INT32_MAX));
  }
  AttachCaller(fds[0]);
  MR_ASSIGN_OR_RETURN(call.arguments, TakeContents(fds[1]));
  MR_ASSIGN_OR_RETURN(call.code, TakeContents(fds[2]));
  call.result = File(fds[3], "the Python caller");
  fcntl(call.result.fd(), F_SETFD, FD_CLOEXEC);
  return call;
}

std::vector<const char*> PythonCall::Arguments() const {
  std::vector<const char*> all = {"mrrun"};
  for (size_t at = 0; at < arguments.size(); at += std::strlen(all.back()) + 1)
    all.push_back(&arguments[at]);
  return all;
}

}  // namespace millrace
