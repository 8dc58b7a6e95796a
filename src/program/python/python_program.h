// A step whose code runs in the user's Python interpreter.

#ifndef MILLRACE_PROGRAM_PYTHON_PYTHON_PROGRAM_H_
#define MILLRACE_PROGRAM_PYTHON_PYTHON_PROGRAM_H_

#include "program/program.h"

namespace millrace {

// Its one or two parts. All the steps of a process share an interpreter.
Programs MakePythonProgram(const PythonStep& step);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_PYTHON_PYTHON_PROGRAM_H_
