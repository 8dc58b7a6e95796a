// A plugin from a later release.

#include <millrace/abi.h>

extern "C" __attribute__((visibility("default"))) const MrPlugin*
millrace_plugin(const MrHost* /*host*/) {
  static const MrPlugin plugin = {MR_ABI_VERSION + 1};
  return &plugin;
}
