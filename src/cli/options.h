// The options that several programs share.

#ifndef MILLRACE_CLI_OPTIONS_H_
#define MILLRACE_CLI_OPTIONS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "cli/command_line.h"
#include "proto/job.pb.h"

namespace millrace {

// Each of these fills in its part of `job`, which CompleteJobSpec finishes.
// -D and --side-file.
void AddSettingOptions(CommandLine& command_line, JobSpec& job);
// --records, --encoding and --max-record.
void AddRecordOptions(CommandLine& command_line, JobSpec& job);
// -o and --compress.
void AddOutputOptions(CommandLine& command_line, std::string& output_dir,
                      JobSpec& job);

// INPUT... and --files-from. Add any other positional argument first.
void AddInputOptions(CommandLine& command_line,
                     std::vector<std::string>& inputs,
                     std::vector<std::string>& list_files);

// -j. The help gives what `processes` holds as the default.
void AddProcessesOption(CommandLine& command_line, int& processes);
// --memory, likewise. `least` is Workspace::kSmallest.
void AddMemoryOption(CommandLine& command_line, uint64_t least,
                     uint64_t& memory);

// After parsing: lowers whichever of -j and --memory was left to its default,
// until the workers fit in the memory that they may use.
void FitToMachine(const CommandLine& command_line, int& processes,
                  uint64_t& memory);

// Sets the working directory, and makes side files absolute and stamps them.
// Refuses a side file that cannot be read.
absl::Status CompleteJobSpec(JobSpec& job);

}  // namespace millrace

#endif  // MILLRACE_CLI_OPTIONS_H_
