// A test that reduces run in parallel: for each of the keys a to j, how many
// were running when it was reduced.

#include <millrace/millrace.h>

#include <string>
#include <vector>

#include "parallel.h"

namespace {

std::vector<millrace::KeyValue> Map(std::string_view /*file*/,
                                    std::string_view /*contents*/) {
  std::vector<millrace::KeyValue> pairs;
  for (char key = 'a'; key <= 'j'; ++key) pairs.push_back({{key}, "1"});
  return pairs;
}

std::string Reduce(std::string_view /*key*/,
                   const std::vector<std::string>& /*values*/) {
  return std::to_string(CountParallel("mr-worker-reduce-"));
}

}  // namespace

MILLRACE_LAB_PLUGIN(Map, Reduce);
