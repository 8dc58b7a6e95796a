#include "program/plugin/plugin.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "base/environment.h"
#include "base/file.h"
#include "base/limits.h"
#include "program/forms.h"
#include "program/plugin/plugin_host.h"
#include "program/plugin/plugin_steps.h"
#include "program/plugin/shared_object.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace millrace {
namespace {

namespace fs = std::filesystem;

bool IsBundledName(const std::string& plugin) {
  return plugin.find_first_of("/.") == std::string::npos;
}

absl::StatusOr<fs::path> Locate(const std::string& plugin) {
  if (!IsBundledName(plugin)) return plugin;
  std::error_code ignored;
  for (const char* folder : {"apps", "lib/millrace/apps"}) {
    fs::path path = InstallPrefix() / folder / (plugin + ".so");
    if (exists(path, ignored)) return path;
  }
  return absl::InvalidArgumentError(
      fmt::format("there is no bundled app named {}; give the path to a "
                  "plugin, or one of: {}",
                  plugin, MILLRACE_APPS));
}

void ReadDeclaredSettings(void* library, Traits& traits) {
  const auto declare = reinterpret_cast<decltype(&millrace_settings)>(
      dlsym(library, "millrace_settings"));
  if (declare == nullptr) return;
  DeclaredSettings& declared = *traits.mutable_settings();
  for (const MrSetting* next = declare(); next->name != nullptr; ++next) {
    Setting& setting = *declared.add_known();
    setting.set_name(next->name);
    setting.set_value(next->help != nullptr ? next->help : "");
  }
}

absl::StatusOr<Programs> Load(const fs::path& path, bool bundled,
                              const std::string& contents) {
  MR_ASSIGN_OR_RETURN(void* library, LoadSharedObject(path, contents));
  const auto describe = reinterpret_cast<decltype(&millrace_plugin)>(
      dlsym(library, "millrace_plugin"));
  const MrPlugin* plugin = describe ? describe(HostFunctions()) : nullptr;
  if (plugin == nullptr) {
    return absl::InvalidArgumentError(
        "it is not a Millrace plugin: it lacks MILLRACE_PLUGIN or "
        "MILLRACE_LAB_PLUGIN");
  }
  MR_ASSIGN_OR_RETURN(std::vector<PluginStep> steps, ReadSteps(*plugin));
  // The lab form builds and frees a large vector for each file.
  if (plugin->whole_file != 0) KeepFreedMemory();
  ProgramIdentity identity;
  identity.set_name(path.stem());
  identity.set_content_hash(PluginHash(contents));
  identity.set_bundled(bundled);
  if (void* const help = dlsym(library, "millrace_help")) {
    identity.set_help(reinterpret_cast<decltype(&millrace_help)>(help)());
  }
  std::error_code ignored;
  identity.set_path(fs::absolute(path, ignored));
  Programs programs;
  for (PluginStep& step : steps) {
    ReadDeclaredSettings(library, step.traits);
    *identity.mutable_traits() = std::move(step.traits);
    programs.push_back(HostPlugin(step.functions, identity));
  }
  return programs;
}

}  // namespace

std::string PluginHash(std::string_view contents) {
  const XXH128_hash_t hash = XXH3_128bits(contents.data(), contents.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

absl::StatusOr<Programs> LoadPluginSteps(const std::string& plugin) {
  // What the plugin prints then survives its crash, and the lines of several
  // workers do not mix.
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  MR_ASSIGN_OR_RETURN(const fs::path path, Locate(plugin));
  // Swapped arguments may name a huge input here, so look before reading it.
  MR_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  std::string contents(SELFMAG, '\0');
  MR_RETURN_IF_ERROR(file.Read(contents.data(), contents.size()).status());
  if (contents == ELFMAG) {
    MR_ASSIGN_OR_RETURN(contents, ReadFile(path));
  }
  auto program = Load(path, IsBundledName(plugin), contents);
  if (program.ok()) return program;
  return WithContext(program.status(),
                     fmt::format("cannot load the plugin {}", path.string()));
}

absl::StatusOr<std::unique_ptr<Program>> LoadPlugin(const std::string& plugin,
                                                    const StepSpec& spec) {
  MR_ASSIGN_OR_RETURN(Programs steps, LoadPluginSteps(plugin));
  steps = ChooseForm(std::move(steps), spec);
  const Traits& traits = steps[0]->traits();
  if (steps.size() > 1 || !traits.repeat_while().empty()) {
    return absl::InvalidArgumentError(
        plugin + " has several steps or rounds, so it needs mrrun");
  }
  if (traits.column_need() != Traits::NO_COLUMNS) {
    return absl::InvalidArgumentError(
        plugin + " must know the columns of all its input, so it needs mrrun");
  }
  return std::move(steps[0]);
}

}  // namespace millrace
