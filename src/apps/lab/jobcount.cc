// A test that no map runs twice without cause: `a N` says how many ran.

#include <millrace/millrace.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr std::string_view kMarker = "mr-worker-jobcount-";

std::vector<millrace::KeyValue> Map(std::string_view /*file*/,
                                    std::string_view /*contents*/) {
  static int calls = 0;
  std::ofstream(std::string(kMarker) + std::to_string(getpid()) + "-" +
                std::to_string(++calls))
      .close();
  std::this_thread::sleep_for(
      std::chrono::milliseconds(2000 + std::random_device()() % 3000));
  return {{"a", "x"}};
}

std::string Reduce(std::string_view /*key*/,
                   const std::vector<std::string>& /*values*/) {
  int markers = 0;
  for (const auto& entry : std::filesystem::directory_iterator(".")) {
    markers += entry.path().filename().string().starts_with(kMarker);
  }
  return std::to_string(markers);
}

}  // namespace

MILLRACE_LAB_PLUGIN(Map, Reduce);
