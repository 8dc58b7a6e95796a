// Sums up the lines of some files, so that outputs can be compared unsorted.
// Prints: the number of lines, a hash that ignores their order, a hash that
// does not, and 1 if they are in byte order. With --fields, lines are equal if
// they hold the same blank-separated fields: `word 3` and `      3 word` are.

#include <fmt/core.h>

#include <cstdint>
#include <fstream>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace {

uint64_t Hash(std::string_view text) {
  return std::hash<std::string_view>()(text);
}

uint64_t HashOfFields(std::string_view line) {
  uint64_t sum = 0;
  for (size_t end = 0;;) {
    const size_t start = line.find_first_not_of(" \t", end);
    if (start == std::string_view::npos) break;
    end = line.find_first_of(" \t", start);
    sum += Hash(line.substr(start, end - start));
  }
  // Hashed again, or fields could move from line to line unseen.
  return Hash({reinterpret_cast<const char*>(&sum), sizeof sum});
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> paths(argv + 1, argv + argc);
  const bool by_fields = std::erase(paths, "--fields") > 0;
  uint64_t lines = 0;
  uint64_t unordered = 0;
  uint64_t ordered = 0;
  bool sorted = true;
  std::string previous;
  std::vector<char> buffer(256 << 10);
  for (const std::string& path : paths) {
    std::ifstream file;
    file.rdbuf()->pubsetbuf(buffer.data(), std::ssize(buffer));
    file.open(path);
    for (std::string line; std::getline(file, line); previous.swap(line)) {
      const uint64_t hash = by_fields ? HashOfFields(line) : Hash(line);
      ++lines;
      unordered += hash;
      ordered = ordered * 0x9E3779B97F4A7C15 + hash;
      sorted = sorted && previous <= line;
    }
    if (!file.eof()) {
      fmt::print(stderr, "digest: cannot read {}\n", path);
      return 1;
    }
  }
  fmt::print("{} {} {} {:d}\n", lines, unordered, ordered, sorted);
}
