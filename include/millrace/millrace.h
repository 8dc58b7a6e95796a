// The SDK for plugins: the one header to include. It needs C++17 and no link
// flags. See docs/plugins.md.

#ifndef MILLRACE_MILLRACE_H_
#define MILLRACE_MILLRACE_H_

#include "millrace/lab_plugin.h"    // IWYU pragma: export
#include "millrace/plugin.h"        // IWYU pragma: export
#include "millrace/saved_values.h"  // IWYU pragma: export

#endif  // MILLRACE_MILLRACE_H_
