// The names in a job's output folder, and in its own folder, OUTPUT/.millrace.

#ifndef MILLRACE_STORE_JOB_FOLDER_H_
#define MILLRACE_STORE_JOB_FOLDER_H_

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "proto/task.pb.h"

namespace millrace {

inline constexpr std::string_view kOutputPrefix = "mr-out-";
// Written beside the output, last, when the job has succeeded.
inline constexpr char kSuccess[] = "_SUCCESS";
inline constexpr char kSkipped[] = "_SKIPPED";
inline constexpr char kJobFolder[] = ".millrace";

// In the job's folder.
inline constexpr char kJournal[] = "journal";
inline constexpr char kIntent[] = "commit";
inline constexpr char kCommittedMark[] = "committed";
inline constexpr char kReplacedFolder[] = "replaced";  // For the old result.
inline constexpr char kSpoolFolder[] = "spool";        // For input from pipes.
inline constexpr char kAddress[] = "address";          // But see SecretFolder.

// Whether a job would give a file of its result this name.
inline bool IsOutputName(std::string_view name) {
  if (!name.starts_with(kOutputPrefix)) return false;
  name.remove_prefix(kOutputPrefix.size());
  const size_t digits =
      std::min(name.find_first_not_of("0123456789"), name.size());
  const std::string_view extension = name.substr(digits);
  return digits > 0 &&
         (extension.empty() || extension == ".gz" || extension == ".zst");
}

inline std::string SuccessMark(const std::string& output_dir) {
  return output_dir + "/" + kSuccess;
}

inline std::string JobFolder(const std::string& output_dir) {
  return output_dir + "/" + kJobFolder;
}

inline std::string JournalPath(const std::string& output_dir) {
  return JobFolder(output_dir) + "/" + kJournal;
}

inline std::string SpoolFolder(const std::string& output_dir) {
  return JobFolder(output_dir) + "/" + kSpoolFolder;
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

#endif  // MILLRACE_STORE_JOB_FOLDER_H_
