// A test that maps run in parallel: `times-PID` lists when each of a process's
// maps began, and `parallel-PID` how many were running then.

#include <millrace/millrace.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "parallel.h"

namespace {

std::vector<millrace::KeyValue> Map(std::string_view /*file*/,
                                    std::string_view /*contents*/) {
  const std::chrono::duration<double> start =
      std::chrono::system_clock::now().time_since_epoch();
  const std::string pid = std::to_string(getpid());
  return {{"times-" + pid, std::to_string(start.count())},
          {"parallel-" + pid, std::to_string(CountParallel("mr-worker-map-"))}};
}

std::string Reduce(std::string_view /*key*/, std::vector<std::string> values) {
  std::ranges::sort(values);
  return millrace::Join(values, " ");
}

}  // namespace

MILLRACE_LAB_PLUGIN(Map, Reduce);
