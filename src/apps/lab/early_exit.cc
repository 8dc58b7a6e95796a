// A test that nothing exits before the job ends: `file 1` for each file, with
// some reduces 3 s late.

#include <millrace/millrace.h>

#include <chrono>
#include <string>
#include <thread>
#include <vector>

namespace {

std::vector<millrace::KeyValue> Map(const std::string& file,
                                    std::string_view /*contents*/) {
  return {{file, "1"}};
}

std::string Reduce(std::string_view file,
                   const std::vector<std::string>& ones) {
  unsigned byte_sum = 0;
  for (const unsigned char byte : file) byte_sum += byte;
  if (byte_sum % 4 == 0) std::this_thread::sleep_for(std::chrono::seconds(3));
  return std::to_string(ones.size());
}

}  // namespace

MILLRACE_LAB_PLUGIN(Map, Reduce);
