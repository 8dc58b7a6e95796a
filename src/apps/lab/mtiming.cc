// A test that maps run in parallel: `times-PID` lists when each of a process's
// maps began, and `parallel-PID` how many were running then.

#include <millrace/millrace.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace {

// Holds a marker file for a second. Returns how many live processes had one.
int CountParallelMaps() {
  const std::string prefix = "mr-worker-map-";
  const std::string marker = prefix + std::to_string(getpid());
  std::ofstream(marker).close();
  int live = 0;
  for (const auto& entry : std::filesystem::directory_iterator(".")) {
    const std::string name = entry.path().filename();
    live += name.starts_with(prefix) &&
            kill(std::stoi(name.substr(prefix.size())), 0) == 0;
  }
  std::this_thread::sleep_for(std::chrono::seconds(1));
  std::filesystem::remove(marker);
  return live;
}

std::vector<millrace::KeyValue> Map(std::string_view /*file*/,
                                    std::string_view /*contents*/) {
  const std::chrono::duration<double> start =
      std::chrono::system_clock::now().time_since_epoch();
  const std::string pid = std::to_string(getpid());
  return {{"times-" + pid, std::to_string(start.count())},
          {"parallel-" + pid, std::to_string(CountParallelMaps())}};
}

std::string Reduce(std::string_view /*key*/, std::vector<std::string> values) {
  std::ranges::sort(values);
  return millrace::Join(values, " ");
}

}  // namespace

MILLRACE_LAB_PLUGIN(Map, Reduce);
