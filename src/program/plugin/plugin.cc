#include "program/plugin/plugin.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
#include <malloc.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <set>

#include "base/fatal_signal.h"
#include "base/file.h"
#include "program/plugin/plugin_host.h"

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
  const fs::path prefix =
      fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
  std::set<std::string> apps;
  for (const char* folder : {"apps", "lib/millrace/apps"}) {
    for (const auto& entry : fs::directory_iterator(prefix / folder, ignored)) {
      if (entry.path().extension() != ".so") continue;
      if (entry.path().stem() == plugin) return entry.path();
      apps.insert(entry.path().stem());
    }
  }
  return absl::InvalidArgumentError(fmt::format(
      "there is no bundled app named {}; give the path to a plugin, or one of: "
      "{}",
      plugin, fmt::join(apps, ", ")));
}

// The loader would crash on a file that was cut short, as by a partial copy.
bool IsWholeElf(std::string_view contents) {
  ElfW(Ehdr) header;
  if (contents.size() < sizeof(header) || !contents.starts_with(ELFMAG)) {
    return false;
  }
  std::memcpy(&header, contents.data(), sizeof(header));
  return header.e_shoff + size_t{header.e_shnum} * header.e_shentsize <=
         contents.size();
}

// The lab form builds and frees a large vector for each file. By default the
// allocator would give those pages back to the kernel every time.
void KeepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

absl::StatusOr<Traits> TraitsOf(const MrPlugin& plugin) {
  const auto refuse = absl::InvalidArgumentError;
  if (plugin.abi_version == 0 || plugin.abi_version > MR_ABI_VERSION) {
    return refuse(fmt::format(
        "it was built for plugin ABI version {}, and this Millrace has version "
        "{}; rebuild it",
        plugin.abi_version, MR_ABI_VERSION));
  }
  if (!plugin.begin || !plugin.map || !plugin.finish_map || !plugin.end) {
    return refuse("it lacks begin, map, finish_map or end");
  }
  if (plugin.builtin_combiner > MR_COMBINE_MAX) {
    return refuse("its kCombiner is unknown");
  }
  if (plugin.builtin_combiner != 0 && plugin.combine) {
    return refuse("it has both kCombiner and Combine");
  }
  if (plugin.total_order != 0 && plugin.partition) {
    return refuse("it has both kTotalOrder and Partition");
  }
  if (plugin.group_separator >= 0 && plugin.group_bytes > 0) {
    return refuse("it has both kGroupSeparator and kGroupBytes");
  }
  if (!plugin.reduce && (plugin.builtin_combiner != 0 || plugin.combine ||
                         plugin.partition || plugin.total_order != 0)) {
    return refuse("it combines, partitions or orders keys, but has no Reduce");
  }
  static_assert(int{MR_COMBINE_SUM} == Traits::SUM &&
                int{MR_COMBINE_MIN} == Traits::MIN &&
                int{MR_COMBINE_MAX} == Traits::MAX);
  Traits traits;
  traits.set_whole_file(plugin.whole_file != 0);
  traits.set_has_reduce(plugin.reduce != nullptr);
  traits.set_combiner(
      plugin.combine ? Traits::OWN_COMBINER
                     : static_cast<Traits::Combiner>(plugin.builtin_combiner));
  traits.set_own_partitioner(plugin.partition != nullptr);
  traits.set_total_order(plugin.total_order != 0);
  traits.set_inputs(plugin.inputs);
  if (plugin.group_separator >= 0) {
    traits.mutable_key_prefix()->set_fields(1);
    traits.mutable_key_prefix()->set_separator(plugin.group_separator);
  } else if (plugin.group_bytes > 0) {
    traits.mutable_key_prefix()->set_bytes(plugin.group_bytes);
  }
  return traits;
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

absl::StatusOr<std::unique_ptr<Program>> Load(const fs::path& path,
                                              bool bundled,
                                              std::string_view contents) {
  if (!IsWholeElf(contents)) {
    return absl::InvalidArgumentError(
        "it is not a shared object; build one with g++ -shared -fPIC");
  }
  // With a slash in the name, dlopen searches nowhere else.
  const fs::path explicit_path = "." / path;
  void* library = nullptr;
  MR_RETURN_IF_ERROR(
      SurviveCrash([&] {  // This constructs the plugin's globals.
        library = dlopen(explicit_path.c_str(), RTLD_NOW | RTLD_LOCAL);
      }));
  if (library == nullptr) return absl::InvalidArgumentError(dlerror());
  const auto describe = reinterpret_cast<decltype(&millrace_plugin)>(
      dlsym(library, "millrace_plugin"));
  const MrPlugin* plugin = describe ? describe(HostFunctions()) : nullptr;
  if (plugin == nullptr) {
    return absl::InvalidArgumentError(
        "it is not a Millrace plugin: it lacks MILLRACE_PLUGIN or "
        "MILLRACE_LAB_PLUGIN");
  }
  ProgramIdentity identity;
  MR_ASSIGN_OR_RETURN(*identity.mutable_traits(), TraitsOf(*plugin));
  if (plugin->whole_file != 0) KeepFreedMemory();
  identity.set_name(path.stem());
  identity.set_content_hash(PluginHash(contents));
  identity.set_bundled(bundled);
  std::error_code ignored;
  identity.set_path(fs::absolute(path, ignored));
  ReadDeclaredSettings(library, *identity.mutable_traits());
  return HostPlugin(*plugin, std::move(identity));
}

}  // namespace

std::string PluginHash(std::string_view contents) {
  const XXH128_hash_t hash = XXH3_128bits(contents.data(), contents.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

absl::StatusOr<std::unique_ptr<Program>> LoadPlugin(const std::string& plugin) {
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

}  // namespace millrace
