// The result that `crash` must give, without the crashes.

#include <millrace/millrace.h>

#include <algorithm>
#include <string>
#include <vector>

namespace {

std::vector<millrace::KeyValue> Map(const std::string& file,
                                    std::string_view contents) {
  return {{"a", file},
          {"b", std::to_string(file.size())},
          {"c", std::to_string(contents.size())},
          {"d", "xyzzy"}};
}

std::string Reduce(std::string_view /*key*/, std::vector<std::string> values) {
  std::ranges::sort(values);
  return millrace::Join(values, " ");
}

}  // namespace

MILLRACE_LAB_PLUGIN(Map, Reduce);
