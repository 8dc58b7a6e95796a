// Jobs within the limits of small or slow machines.

#include <fmt/core.h>

#include <csignal>

#include "coordinator/job_fixture.h"

namespace millrace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using MachineTest = JobTest;

TEST_F(MachineTest, ADecodersWindowComesOutOfMemory) {
  Succeeds(
      "seq -f 'k%099.0f' 900000 > in; zstd -q -1 --long=27 < in > long.zst; "
      "xz --lzma2=preset=0,dict=64M < in > long.xz; zstd -q --long=31 < a > "
      "small.zst");
  for (const std::string name : {"long.zst", "long.xz"}) {
    const std::string refusal =
        Fails("mrrun -o out --overwrite --memory 16M sort " + name);
    const size_t advice = refusal.find("needs --memory ");
    ASSERT_NE(advice, std::string::npos) << refusal;
    EXPECT_THAT(refusal, HasSubstr(name));
    const int megabytes = std::stoi(refusal.substr(advice + 15));
    Succeeds(
        fmt::format("command time -o peak -f %M mrrun -o out --overwrite "
                    "--memory {}M sort {} && cat out/mr-out-* | cmp - in",
                    megabytes, name));
    EXPECT_LT(std::stoi(dir_.Read("peak")) >> 10, megabytes + 45);
    EXPECT_THAT(Fails("mrpipe map wc --memory 16M < " + name),
                HasSubstr("needs --memory"));
  }
  Succeeds("mrrun -o out --overwrite --memory 16M wc small.zst");
}

TEST_F(MachineTest, TheDefaultsFitALimitOnAddressSpace) {
  Succeeds("seq 2000000 > in");
  for (const char* limit :
       {"-v 200000", "-v 500000", "-v 1000000", "-d 200000"}) {
    for (const char* job :
         {"mrrun -o out sort in",
          "mrrun -o out -j 16 --mapper cat --reducer cat in",
          "mrcoordinator -o out in & mrworker --job out sort && wait $!"}) {
      Succeeds(fmt::format("rm -rf out; ulimit {}; {}", limit, job));
      EXPECT_EQ(Run("cat out/mr-out-* | wc -l").out, "2000000\n") << limit;
    }
  }
}

// The limit is pretended, as a real one would take root and a cgroup of our
// own.
TEST_F(MachineTest, TheDefaultsFitACgroup) {
  if (Run("unshare -rm mount -t tmpfs none /sys/fs/cgroup").status != 0) {
    GTEST_SKIP() << "this user cannot mount a file system";
  }
  Succeeds("head -c 150M /dev/urandom | base64 > in");
  dir_.Write("limited.sh", R"(
    mount -t tmpfs none /sys/fs/cgroup
    mkdir /sys/fs/cgroup/memory
    echo $((200 << 20)) | tee /sys/fs/cgroup/memory.max > /sys/fs/cgroup/memory/memory.limit_in_bytes
    command time -o peak -f %M mrrun -o out -r 1 sort in)");
  Succeeds("unshare -rm bash -e limited.sh");
  EXPECT_LT(std::stoi(dir_.Read("peak")) >> 10, 150);
}

TEST_F(MachineTest, ASoftLimitOnOpenFilesIsRaised) {
  // Each mapper waits until all the workers run one.
  Succeeds(
      "mkdir running; seq 100 163 > in; ulimit -S -n 64; mrrun -j 64 -o out "
      "--split-size 4 in "
      "--mapper 'read n; touch running/$n; until set -- running/*; [ $# = 64 "
      "]; do sleep 0.2; done; echo $n'");
  EXPECT_EQ(Output(), SortedLines(dir_.Read("in")));
}

TEST_F(MachineTest, AWorkerWaitsForACoordinatorThatIsPlanning) {
  const Process coordinator(dir_.path(),
                            "(until test -e go; do sleep 0.01; done; cat a) | "
                            "mrcoordinator -o out -");
  ASSERT_TRUE(WaitUntil([&] { return Exists("out/.millrace/spool"); }));
  const auto worker = Start("mrworker --job out wc");
  // Each of these gives up after as long as a worker waits for no job.
  for (int i = 0; i < 2; ++i) Fails("mrworker --job nowhere wc");
  LetGo();
  EXPECT_EQ(worker->Wait(), 0) << worker->err();
  EXPECT_THAT(Output(), ElementsAre("x 2", "y 1"));
}

TEST_F(MachineTest, ACoordinatorThatIsCountingLinesHearsCtrlC) {
  Succeeds("echo a > in; truncate -s 8T in");
  const auto coordinator = Start("mrcoordinator -o out --records lines:4 in");
  const auto worker = Start("mrworker --job out sort");
  ASSERT_TRUE(WaitUntil([&] {
    return Run(fmt::format("ls -l /proc/{}/fd | grep '/in$'",
                           coordinator->pid()))
               .status == 0;
  }));
  coordinator->Signal(SIGINT);
  ASSERT_TRUE(WaitUntil([&] { return !coordinator->Running(); }));
  EXPECT_EQ(coordinator->Wait(), 128 + SIGINT);
}

}  // namespace
}  // namespace millrace
