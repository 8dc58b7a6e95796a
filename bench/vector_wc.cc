// Word count in the lab form, with a vector of strings in place of Pairs.

#include <millrace/millrace.h>

std::vector<millrace::KeyValue> Map(std::string_view /*file*/,
                                    std::string_view contents) {
  std::vector<millrace::KeyValue> pairs;
  for (const std::string_view word : millrace::Words(contents)) {
    pairs.push_back({std::string(word), "1"});
  }
  return pairs;
}

std::string Reduce(std::string_view /*word*/,
                   const std::vector<std::string>& ones) {
  return std::to_string(ones.size());
}

MILLRACE_LAB_PLUGIN(Map, Reduce);
