// The programs and scripts as a new user sees them.

#include <gmock/gmock.h>

#include "support/process.h"

namespace millrace {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class EveryProgram : public testing::TestWithParam<std::string> {
 protected:
  static Finished RunWith(const std::string& arguments) {
    return RunShell(TempDir().path(), GetParam() + " " + arguments);
  }
};

TEST_P(EveryProgram, PrintsItsVersion) {
  const Finished run = RunWith("--version");
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, HasSubstr(MILLRACE_VERSION));
}

TEST_P(EveryProgram, HelpsWithExamples) {
  const Finished run = RunWith("--help");
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, ContainsRegex("Examples?:.*" + GetParam()));
}

TEST_P(EveryProgram, PointsToHelpAfterBadUsage) {
  const Finished run = RunWith("--no-such-option");
  EXPECT_EQ(run.status, 2);
  EXPECT_EQ(run.out, "");
  EXPECT_THAT(run.err, HasSubstr("--help"));
}

INSTANTIATE_TEST_SUITE_P(, EveryProgram,
                         testing::Values("mrrun", "mrcoordinator", "mrworker",
                                         "mrsequential", "mrpipe", "mrgearman"),
                         [](const auto& info) { return info.param; });

// A job whose one map says something rude, and waits for the file `go`.
class RunningJob : public testing::Test {
 protected:
  RunningJob() {
    dir_.Write("in<b>\x1b[2J", "a\n");
    dir_.Write("map.sh", R"(
      printf 'reporter:status:\033[2Jbusy\nreporter:counter:g,\033[2Jc,1\n' >&2
      until [ -e go ]; do sleep 0.05; done
      cat)");
    dir_.Write("job.sh", "mrrun -o out --mapper 'sh map.sh' \"$@\" in*");
  }

  static bool Shows(const std::string& screen, const std::string& text) {
    return screen.find(text) != std::string::npos;
  }

  TempDir dir_;
};

TEST_F(RunningJob, RedrawsALineOnATerminal) {
  Process job(dir_.path(), "TERM=xterm script -qefc 'sh job.sh' /dev/null");
  ASSERT_TRUE(WaitUntil([&] { return Shows(job.out(), R"(: \x1b[2Jbusy)"); }))
      << job.out();
  dir_.Write("go", "");
  ASSERT_EQ(job.Wait(), 0);
  EXPECT_THAT(job.out(), ContainsRegex(R"(map [0-9]+% \(0/1 tasks\))"));
  EXPECT_THAT(job.out(), HasSubstr(R"(\x1b[2Jc = 1)"));
  EXPECT_THAT(job.out(), Not(HasSubstr("\x1b[2J")));
}

TEST_F(RunningJob, ServesJsonAndWritesNoEscapeCodeOffATerminal) {
  Process job(dir_.path(), "sh job.sh --http 0 2>err");
  const std::string status =
      R"(curl -s --noproxy '*' $(grep -o 'http://.*' err)status.json | jq -r )";
  ASSERT_TRUE(WaitUntil([&] {
    return RunShell(dir_.path(), status + ".task_status").out ==
           "\\x1b[2Jbusy\n";
  }));
  EXPECT_EQ(RunShell(dir_.path(), status + ".attempts[0].state").out,
            "running\n");
  dir_.Write("go", "");
  ASSERT_EQ(job.Wait(), 0);
  EXPECT_THAT(dir_.Read("err"), HasSubstr("1 record in (2 B), 1 record out"));
  EXPECT_THAT(dir_.Read("err"), Not(HasSubstr("\x1b")));
}

TEST_F(RunningJob, SaysHowToStartAWorker) {
  Process coordinator(dir_.path(), "exec mrcoordinator -o out in*");
  EXPECT_TRUE(WaitUntil([&] {
    return Shows(coordinator.err(),
                 "waiting for a worker; start one with: mrworker");
  })) << coordinator.err();
}

TEST(Scripts, DemoShowsTheCommonestWords) {
  const TempDir dir;
  dir.Write("a text", "to be or not to be, to\n");
  const Finished run =
      RunShell(dir.path(), "MILLRACE_BUILD=" MILLRACE_BUILD_DIR
                           " " MILLRACE_SOURCE_DIR "/scripts/demo.sh 'a text'");
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, ContainsRegex("3  to\n +2  be\n +1  not\n +1  or\n"));
}

// The rows that need no DuckDB, on a thousandth of their input.
TEST(Scripts, BenchmarkComparesOutputs) {
  const TempDir dir;
  const std::string bench =
      MILLRACE_SOURCE_DIR "/bench/run.py --build " MILLRACE_BUILD_DIR
                          " --data . --scale 0.001 --runs 1 --warm-ups 0 ";
  const Finished run = RunShell(dir.path(), bench + "commands sort-10gb");
  EXPECT_EQ(run.status, 0) << run.out << run.err;
  EXPECT_THAT(run.out, ContainsRegex("commands-count: [0-9.]+ .* x as fast"));

  dir.Write("broken/uniq", "#!/bin/sh\n/usr/bin/uniq \"$@\" | sed 1d\n");
  const Finished broken =
      RunShell(dir.path(), "chmod +x broken/uniq; PATH=$PWD/broken:$PATH " +
                               bench + "commands-count");
  EXPECT_EQ(broken.status, 1);
  EXPECT_THAT(broken.out, HasSubstr("FAILED: the outputs differ"));
}

}  // namespace
}  // namespace millrace
