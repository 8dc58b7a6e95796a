// The environment variables through which a command learns of its task. Their
// names are Hadoop Streaming's.

#ifndef MILLRACE_PROGRAM_COMMAND_COMMAND_ENVIRONMENT_H_
#define MILLRACE_PROGRAM_COMMAND_COMMAND_ENVIRONMENT_H_

#include "base/child_process.h"
#include "program/program.h"

namespace millrace {

// The job's settings and side files, and which task this is.
ChildProcess::Variables TaskVariables(const TaskContext& context);

// `variables`, and which part of which file `chunk` is from.
ChildProcess::Variables WithInputVariables(ChildProcess::Variables variables,
                                           const Chunk& chunk);

// Refuses a -D setting that would change a Hadoop job's result, because here it
// would not. The message names the option to use.
absl::Status CheckHadoopSettings(const TaskContext& context);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_COMMAND_COMMAND_ENVIRONMENT_H_
