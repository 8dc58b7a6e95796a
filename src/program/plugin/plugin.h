// A plugin as a Program.

#ifndef MILLRACE_PROGRAM_PLUGIN_PLUGIN_H_
#define MILLRACE_PROGRAM_PLUGIN_PLUGIN_H_

#include <memory>
#include <string>

#include "program/program.h"

namespace millrace {

// `plugin` is a path to a shared object, or the bare name of a bundled app.
// Errors name the file and the cause. The plugin is never unloaded. It gives
// the steps of all its forms.
absl::StatusOr<Programs> LoadPluginSteps(const std::string& plugin);

// The same for a caller that runs one step once. Refuses any other plugin.
absl::StatusOr<std::unique_ptr<Program>> LoadPlugin(const std::string& plugin,
                                                    const StepSpec& spec = {});

// The ProgramIdentity::content_hash of a plugin whose file holds `contents`.
std::string PluginHash(std::string_view contents);

}  // namespace millrace

#endif  // MILLRACE_PROGRAM_PLUGIN_PLUGIN_H_
