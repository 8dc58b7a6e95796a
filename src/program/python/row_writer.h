// Writes the rows of a Python job under one header. A dict may bring a new
// column at any time, so this takes a pass of its own.

#ifndef MILLRACE_PROGRAM_PYTHON_ROW_WRITER_H_
#define MILLRACE_PROGRAM_PYTHON_ROW_WRITER_H_

#include <memory>
#include <set>
#include <span>
#include <string>

#include "program/program.h"

namespace millrace {

// Notes the columns of the rows that a task hands over; see wire::kRowMark.
class ColumnFinder {
 public:
  explicit ColumnFinder(TaskContext& context) : context_(context) {}

  void Add(std::span<const Pair> rows);

 private:
  TaskContext& context_;
  std::string last_key_;
  std::set<std::string, std::less<>> names_;
};

// The program that takes those pairs. It needs no interpreter.
std::unique_ptr<Program> MakeRowWriter(ProgramIdentity identity);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_PYTHON_ROW_WRITER_H_
