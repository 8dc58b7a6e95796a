#include "support/files.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "store/atomic_file.h"

namespace millrace {
namespace {

std::string ReadOrFail(const std::string& path) {
  const absl::StatusOr<std::string> contents = ReadFile(path);
  EXPECT_OK(contents.status());
  return contents.value_or("");
}

}  // namespace

TempDir::TempDir(const std::string& parent)
    : path_((parent.empty() ? testing::TempDir() : parent + "/") +
            "millrace-test-XXXXXX") {
  EXPECT_NE(mkdtemp(path_.data()), nullptr);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::Path(std::string_view name) const {
  return path_ + "/" + std::string(name);
}

std::string TempDir::Write(std::string_view name,
                           std::string_view contents) const {
  const std::filesystem::path path = Path(name);
  std::filesystem::create_directories(path.parent_path());
  EXPECT_OK(WriteFileAtomically(path, contents, Durability::kUnsynced));
  return path;
}

std::string TempDir::Read(std::string_view name) const {
  return ReadOrFail(Path(name));
}

std::vector<std::string> OutputFiles(const std::string& dir) {
  std::vector<std::string> paths;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(dir, missing)) {
    if (entry.path().filename().string().starts_with("mr-out-")) {
      paths.push_back(entry.path());
    }
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::string ReadOutput(const std::string& dir) {
  std::string output;
  for (const std::string& path : OutputFiles(dir)) output += ReadOrFail(path);
  return output;
}

std::vector<std::string> SortedLines(std::string_view text) {
  std::istringstream stream{std::string(text)};
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  std::sort(lines.begin(), lines.end());
  return lines;
}

}  // namespace millrace
