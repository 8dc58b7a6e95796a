// An inverted index: `word N file1,file2,...`.

#include <millrace/millrace.h>

#include <algorithm>
#include <string>
#include <unordered_set>
#include <vector>

namespace {

millrace::Pairs Map(const std::string& file, std::string_view contents) {
  millrace::Pairs pairs;
  std::unordered_set<std::string_view> seen;
  for (const std::string_view word : millrace::Words(contents)) {
    if (seen.insert(word).second) pairs.push_back({word, file});
  }
  return pairs;
}

std::string Reduce(std::string_view /*word*/, std::vector<std::string> files) {
  std::ranges::sort(files);
  return std::to_string(files.size()) + " " + millrace::Join(files, ",");
}

}  // namespace

MILLRACE_LAB_PLUGIN(Map, Reduce);
MILLRACE_HELP("Lists the files that each word is in.");
MILLRACE_SETTINGS();
