// The host's side of the plugin ABI.

#ifndef MILLRACE_PROGRAM_PLUGIN_PLUGIN_HOST_H_
#define MILLRACE_PROGRAM_PLUGIN_PLUGIN_HOST_H_

#include <memory>

#include "millrace/abi.h"
#include "program/program.h"

namespace millrace {

// The table to hand to millrace_plugin.
const MrHost* HostFunctions();

// Runs `plugin`, whose description has been checked, as a Program.
std::unique_ptr<Program> HostPlugin(const MrPlugin& plugin,
                                    ProgramIdentity identity);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_PLUGIN_PLUGIN_HOST_H_
