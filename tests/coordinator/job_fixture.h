// Runs mrrun and mrcoordinator as real processes, in a folder of their own.

#ifndef MILLRACE_TESTS_COORDINATOR_JOB_FIXTURE_H_
#define MILLRACE_TESTS_COORDINATOR_JOB_FIXTURE_H_

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "support/process.h"

namespace millrace {

class JobTest : public testing::Test {
 protected:
  JobTest() {
    for (const char* plugin : {"moody.so", "future_abi.so"}) {
      std::filesystem::copy(
          std::string(MILLRACE_BUILD_DIR "/tests/coordinator/plugins/") +
              plugin,
          dir_.path());
    }
    dir_.Write("a", "x\ny\nx\n");
  }

  Finished Run(const std::string& command) const {
    return RunShell(dir_.path(), command);
  }
  std::unique_ptr<Process> Start(const std::string& command) const {
    return std::make_unique<Process>(dir_.path(), "exec " + command);
  }
  bool Exists(const std::string& name) const {
    return std::filesystem::exists(dir_.Path(name));
  }
  std::vector<std::string> Output() const {
    return SortedLines(ReadOutput(dir_.Path("out")));
  }

  // Returns what it said.
  std::string Succeeds(const std::string& command) const {
    const Finished job = Run(command);
    EXPECT_EQ(job.status, 0) << command << "\n" << job.err;
    return job.err;
  }
  // Returns its one error message.
  std::string Fails(const std::string& command, int status = 1) const {
    const Finished job = Run(command);
    EXPECT_EQ(job.status, status) << command << "\n" << job.err;
    const size_t error = job.err.find("error: ");
    EXPECT_EQ(error, job.err.rfind("error: ")) << job.err;
    return job.err.substr(std::min(error, job.err.size()));
  }

  // Starts a job with the plugin `moody`, and waits until a task holds.
  std::unique_ptr<Process> StartHeld(const std::string& command) const {
    std::unique_ptr<Process> job = Start(command);
    EXPECT_TRUE(WaitUntil([&] { return Exists("held"); })) << job->err();
    return job;
  }
  void LetGo() const { dir_.Write("go", ""); }

  TempDir dir_;
};

}  // namespace millrace

#endif  // MILLRACE_TESTS_COORDINATOR_JOB_FIXTURE_H_
