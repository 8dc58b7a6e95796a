#ifndef MILLRACE_APPS_LAB_PARALLEL_H_
#define MILLRACE_APPS_LAB_PARALLEL_H_

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

// Holds a marker file for a second. Returns how many live processes had one
// whose name starts with `prefix`.
inline int CountParallel(const std::string& prefix) {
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

#endif  // MILLRACE_APPS_LAB_PARALLEL_H_
