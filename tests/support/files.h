// Files and folders for tests. Failures here fail the test.

#ifndef MILLRACE_TESTS_SUPPORT_FILES_H_
#define MILLRACE_TESTS_SUPPORT_FILES_H_

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

#define ASSERT_OK(expression) ASSERT_EQ(expression, absl::OkStatus())
#define EXPECT_OK(expression) EXPECT_EQ(expression, absl::OkStatus())

namespace millrace {

// A fresh folder that goes with everything in it.
class TempDir {
 public:
  // An empty `parent` is the usual place.
  explicit TempDir(const std::string& parent);
  TempDir() : TempDir("") {}
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }
  std::string Path(std::string_view name) const;
  // Makes the folders on the way, and returns the file's path.
  std::string Write(std::string_view name, std::string_view contents) const;
  std::string Read(std::string_view name) const;

 private:
  std::string path_;
};

// The paths of the mr-out-* files in `dir`, in order.
std::vector<std::string> OutputFiles(const std::string& dir);
// What `cat mr-out-*` prints in `dir`.
std::string ReadOutput(const std::string& dir);
// The lines of `text`, without their newlines, in byte order.
std::vector<std::string> SortedLines(std::string_view text);

}  // namespace millrace

#endif  // MILLRACE_TESTS_SUPPORT_FILES_H_
