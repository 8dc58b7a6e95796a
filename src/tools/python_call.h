// How the Python package starts mrrun:
//
//   mrrun --from-python SOCKET ARGUMENTS CODE RESULT
//
// Each is a descriptor: for base/caller.h; of the real arguments, each ending
// in a NUL; of the pickled steps; and for the result of `-o -`.

#ifndef MILLRACE_TOOLS_PYTHON_CALL_H_
#define MILLRACE_TOOLS_PYTHON_CALL_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/file.h"

namespace millrace {

struct PythonCall {
  // Attaches the caller, if there is one. Otherwise, it only keeps the
  // arguments.
  static absl::StatusOr<PythonCall> Take(int argc, char** argv);

  // As for main.
  std::vector<const char*> Arguments() const;

  std::string arguments;
  std::string code;
  File result;
};

}  // namespace millrace

#endif  // MILLRACE_TOOLS_PYTHON_CALL_H_
