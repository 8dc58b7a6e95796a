// Word count in the lab form.

#include <millrace/millrace.h>

millrace::Pairs Map(std::string_view /*file*/, std::string_view contents) {
  millrace::Pairs pairs;
  for (const std::string_view word : millrace::Words(contents)) {
    pairs.push_back({word, "1"});
  }
  return pairs;
}

std::string Reduce(std::string_view /*word*/,
                   const std::vector<std::string>& ones) {
  return std::to_string(ones.size());
}

MILLRACE_LAB_PLUGIN(Map, Reduce);
