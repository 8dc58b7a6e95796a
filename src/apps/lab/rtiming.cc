// A test that reduces run in parallel: for each of the keys a to j, how many
// were running when it was reduced.

#include <millrace/millrace.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace {

// Holds a marker file for a second. Returns how many live processes had one.
int CountParallelReduces() {
  const std::string prefix = "mr-worker-reduce-";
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
  std::vector<millrace::KeyValue> pairs;
  for (char key = 'a'; key <= 'j'; ++key) pairs.push_back({{key}, "1"});
  return pairs;
}

std::string Reduce(std::string_view /*key*/,
                   const std::vector<std::string>& /*values*/) {
  return std::to_string(CountParallelReduces());
}

}  // namespace

MILLRACE_LAB_PLUGIN(Map, Reduce);
