// The options that several programs share.

#ifndef MILLRACE_CLI_OPTIONS_H_
#define MILLRACE_CLI_OPTIONS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "cli/command_line.h"
#include "proto/job.pb.h"

namespace millrace {

// Each of these fills in its part of `spec`, which CompleteStepSpec finishes.
// -D and --side-file.
void AddSettingOptions(CommandLine& command_line, StepSpec& spec);
// --records, --encoding and --max-record.
void AddRecordOptions(CommandLine& command_line, StepSpec& spec);
// -o and --compress.
void AddOutputOptions(CommandLine& command_line, std::string& output_dir,
                      StepSpec& spec);

// INPUT... and --files-from. Add any other positional argument first.
void AddInputOptions(CommandLine& command_line,
                     std::vector<std::string>& inputs,
                     std::vector<std::string>& list_files);

// -j. The help gives what `processes` holds as the default.
void AddProcessesOption(CommandLine& command_line, int& processes);
// --memory, likewise. `least` is Workspace::kSmallest.
void AddMemoryOption(CommandLine& command_line, uint64_t least,
                     uint64_t& memory);

// --scratch.
void AddScratchOption(CommandLine& command_line, std::string& scratch_dir);

// After parsing: lowers whichever of -j and --memory was left to its default,
// until the workers fit in the memory that they may use. A job's command line
// has a part for each step.
void FitToMachine(const std::vector<CommandLine>& command_line, int& processes,
                  uint64_t& memory);

// Sets the working directory, and makes side files absolute and stamps them.
// Refuses a side file that cannot be read.
absl::Status CompleteStepSpec(StepSpec& spec);

}  // namespace millrace

#endif  // MILLRACE_CLI_OPTIONS_H_
