// A test of recovery: `nocrash`, but a third of the calls exit the process and
// another third sleep for up to 10 s.

#include <millrace/millrace.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

void MaybeCrash() {
  std::random_device random;
  const unsigned fate = random() % 3;
  if (fate == 0) std::exit(1);
  if (fate == 1) {
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % 10000));
  }
}

std::vector<millrace::KeyValue> Map(const std::string& file,
                                    std::string_view contents) {
  MaybeCrash();
  return {{"a", file},
          {"b", std::to_string(file.size())},
          {"c", std::to_string(contents.size())},
          {"d", "xyzzy"}};
}

std::string Reduce(std::string_view /*key*/, std::vector<std::string> values) {
  MaybeCrash();
  std::ranges::sort(values);
  return millrace::Join(values, " ");
}

}  // namespace

MILLRACE_LAB_PLUGIN(Map, Reduce);
