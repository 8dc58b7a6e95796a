// The names inside a job's private folder, OUTPUT/.millrace.

#ifndef MILLRACE_RPC_JOB_FOLDER_H_
#define MILLRACE_RPC_JOB_FOLDER_H_

#include <fmt/core.h>

#include <string>

#include "proto/task.pb.h"

namespace millrace {

inline std::string JobFolder(const std::string& output_dir) {
  return output_dir + "/.millrace";
}

// Written beside the output when the job has succeeded.
inline std::string SuccessMark(const std::string& output_dir) {
  return output_dir + "/_SUCCESS";
}

// Holds what attempts write: map output, output not yet committed, and spills.
// The coordinator creates it.
inline std::string AttemptFolder(const std::string& output_dir) {
  return JobFolder(output_dir) + "/attempts";
}

// The name of the one file that an attempt leaves behind.
inline std::string AttemptFileName(const AttemptId& attempt) {
  return fmt::format("{:016x}-{}", attempt.epoch(), attempt.serial());
}

}  // namespace millrace

#endif  // MILLRACE_RPC_JOB_FOLDER_H_
