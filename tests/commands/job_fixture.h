// Runs whole jobs through mrrun, in a folder of their own.

#ifndef MILLRACE_TESTS_COMMANDS_JOB_FIXTURE_H_
#define MILLRACE_TESTS_COMMANDS_JOB_FIXTURE_H_

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "support/process.h"

namespace millrace {

class JobTest : public testing::Test {
 protected:
  std::string Shell(const std::string& command) const {
    const Finished result = RunShell(dir_.path(), command);
    EXPECT_EQ(result.status, 0) << command << "\n" << result.err;
    return result.out;
  }

  // `before` goes in front of the command: a limit, a variable or a pipe.
  Finished Try(const std::string& arguments, const std::string& before = "") {
    Finished result =
        RunShell(dir_.path(),
                 "rm -rf out; " + before + " mrrun -j 2 -o out " + arguments);
    log_ = result.err;
    return result;
  }

  // The output of a job that must succeed.
  std::string Output(const std::string& arguments,
                     const std::string& before = "") {
    EXPECT_EQ(Try(arguments, before).status, 0) << arguments << "\n" << log_;
    return ReadOutput(dir_.Path("out"));
  }

  // The messages of a job that must fail and leave no output.
  std::string Failure(const std::string& arguments, int status = 1) {
    EXPECT_EQ(Try(arguments).status, status) << arguments << "\n" << log_;
    EXPECT_EQ(Shell("ls out | grep mr-out || true"), "");
    return log_;
  }

  TempDir dir_;
  std::string log_;  // The last job's stderr.
};

}  // namespace millrace

#endif  // MILLRACE_TESTS_COMMANDS_JOB_FIXTURE_H_
