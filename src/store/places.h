// Where a job keeps things, and the names that they have there.

#ifndef MILLRACE_STORE_PLACES_H_
#define MILLRACE_STORE_PLACES_H_

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "proto/task.pb.h"

namespace millrace {

inline constexpr std::string_view kOutputPrefix = "mr-out-";
// Written beside the output, last, when the job has succeeded.
inline constexpr char kSuccess[] = "_SUCCESS";
inline constexpr char kSkipped[] = "_SKIPPED";
// Names the folders of a result by key, to tell them from the user's own.
inline constexpr char kKeyList[] = ".millrace-keys";
inline constexpr char kJobFolder[] = ".millrace";

// In the job's folder.
inline constexpr char kJournal[] = "journal";
inline constexpr char kIntent[] = "commit";
inline constexpr char kCommittedMark[] = "committed";
inline constexpr char kReplacedFolder[] = "replaced";  // For the old result.
inline constexpr char kStaged[] =
    "staged";  // A result that is made of the attempts' files.
inline constexpr char kSpoolFolder[] = "spool";  // For input from pipes.
inline constexpr char kAddress[] = "address";    // But see SecretFolder.

// The name of one of a result's `count` files, without its extensions.
inline std::string OutputName(size_t index, size_t count) {
  return fmt::format("{}{:0{}}", kOutputPrefix, index,
                     std::to_string(count - 1).size());
}

// Whether a job would give a file of its result this name.
inline bool IsOutputName(std::string_view name) {
  if (!name.starts_with(kOutputPrefix)) return false;
  name.remove_prefix(kOutputPrefix.size());
  const size_t digits =
      std::min(name.find_first_not_of("0123456789"), name.size());
  std::string_view extension = name.substr(digits);
  for (const std::string_view rows : {".csv", ".tsv", ".jsonl"}) {
    if (!extension.starts_with(rows)) continue;
    extension.remove_prefix(rows.size());
    break;
  }
  return digits > 0 &&
         (extension.empty() || extension == ".gz" || extension == ".zst");
}

class Places {
 public:
  // The state is in OUTPUT/.millrace, and the scratch is in that.
  Places() : Places(".") {}
  explicit Places(std::string output_dir)
      : result_(std::move(output_dir)),
        state_(result_ + "/" + kJobFolder),
        scratch_(attempts()) {}

  // Only a commit writes here.
  const std::string& result() const { return result_; }
  std::string success_mark() const { return result_ + "/" + kSuccess; }

  // The coordinator's: its lock, its address, and what --resume needs.
  const std::string& state() const { return state_; }
  std::string journal() const { return state_ + "/" + kJournal; }
  std::string spool() const { return state_ + "/" + kSpoolFolder; }
  std::string python_code() const { return state_ + "/python-code"; }
  // The result's files before the commit, and what steps hand to later ones.
  // Those outlast the host that wrote them. The coordinator creates it.
  std::string attempts() const { return state_ + "/attempts"; }

  // This host's map output and spills.
  const std::string& scratch() const { return scratch_; }
  void set_scratch(std::string dir) { scratch_ = std::move(dir); }

 private:
  std::string result_;
  std::string state_;
  std::string scratch_;
};

// The name of the one file that an attempt leaves behind.
inline std::string AttemptFileName(const AttemptId& attempt) {
  return fmt::format("{:016x}-{}", attempt.epoch(), attempt.serial());
}

// The attempt that wrote the file `name`, or left it half written.
inline std::optional<AttemptId> AttemptOfFile(const std::string& name) {
  uint64_t epoch = 0;
  uint64_t serial = 0;
  const char* const end = name.data() + name.size();
  const char* const dash = std::from_chars(name.data(), end, epoch, 16).ptr;
  if (dash == end || *dash != '-' ||
      std::from_chars(dash + 1, end, serial).ec != std::errc()) {
    return std::nullopt;
  }
  AttemptId attempt;
  attempt.set_epoch(epoch);
  attempt.set_serial(serial);
  return attempt;
}

}  // namespace millrace

#endif  // MILLRACE_STORE_PLACES_H_
