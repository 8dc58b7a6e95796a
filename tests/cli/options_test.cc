#include "cli/options.h"

#include <gmock/gmock.h>

#include "base/limits.h"
#include "support/files.h"

namespace millrace {
namespace {

using std::chrono_literals::operator""ms;

TEST(CommandLineTest, Sizes) {
  EXPECT_EQ(*ParseSize("4096"), 4096);
  EXPECT_EQ(*ParseSize("1.5k"), 1536);
  EXPECT_EQ(*ParseSize("2G"), uint64_t{2} << 30);
  for (const char* text : {"64M", "64m", "64MB", "64MiB"}) {
    EXPECT_EQ(*ParseSize(text), 64 << 20) << text;
  }
  for (const char* text :
       {"", "M", "-1", "1X", "1MM", "1 M", "nan", "inf", "9999999T"}) {
    EXPECT_FALSE(ParseSize(text).ok()) << text;
  }
}

TEST(CommandLineTest, Durations) {
  EXPECT_EQ(*ParseDuration("250ms"), 250ms);
  EXPECT_EQ(*ParseDuration("1m30s"), 90'000ms);
  for (const char* text : {"", "10", "0s", "-1s", "inf", "1d"}) {
    EXPECT_FALSE(ParseDuration(text).ok()) << text;
  }
}

class OptionsTest : public testing::Test {
 protected:
  std::optional<int> Parse(std::vector<const char*> arguments) {
    spec_.Clear();
    CommandLine command_line("test", "", "");
    AddSettingOptions(command_line, spec_);
    AddRecordOptions(command_line, spec_);
    AddOutputOptions(command_line, output_dir_, spec_);
    AddInputOptions(command_line, inputs_, list_files_);
    arguments.insert(arguments.begin(), "test");
    return command_line.Parse(arguments.size(), arguments.data());
  }

  StepSpec spec_;
  std::string output_dir_;
  std::vector<std::string> inputs_;
  std::vector<std::string> list_files_;
};

TEST_F(OptionsTest, OptionsSwallowNoInputAndNamesStayAsTyped) {
  ASSERT_EQ(Parse({"-D", "b=1", "one", "-Da=[x,y]=z", "-", "--files-from",
                   "list", "[a,b]", "-D", "b=", "--", "-o"}),
            std::nullopt);
  EXPECT_THAT(inputs_, testing::ElementsAre("one", "-", "[a,b]", "-o"));
  EXPECT_THAT(list_files_, testing::ElementsAre("list"));
  ASSERT_EQ(spec_.settings_size(), 2);
  EXPECT_EQ(spec_.settings(0).value(), "[x,y]=z");
  EXPECT_EQ(spec_.settings(1).name() + spec_.settings(1).value(), "b");
}

TEST_F(OptionsTest, BadValuesAreBadUsage) {
  for (const char* option :
       {"-Dx", "-D=1", "--records=words", "--records=lines:0",
        "--records=fixed:", "--max-record=0", "--compress=xz",
        "--side-file=a=", "--unknown"}) {
    EXPECT_EQ(Parse({option}), kExitUsage) << option;
  }
  EXPECT_EQ(Parse({"--side-file", "a/x", "--side-file", "b/x"}), kExitUsage);
}

TEST_F(OptionsTest, SideFilesAreNamedAndStamped) {
  const TempDir dir;
  const std::string path = dir.Write("day=1/words", "abc");
  const std::string named = "stop=" + path;
  ASSERT_EQ(Parse({"--side-file", path.c_str(), "--side-file", named.c_str()}),
            std::nullopt);
  ASSERT_OK(CompleteStepSpec(spec_));
  EXPECT_EQ(spec_.side_files(0).name(), "words");
  EXPECT_EQ(spec_.side_files(1).name(), "stop");
  EXPECT_EQ(spec_.side_files(1).path(), path);
  EXPECT_EQ(spec_.side_files(1).stamp().size(), 3);
}

TEST(CoresTest, TheQuotaOfAnyEnclosingCgroupCounts) {
  const TempDir root;
  const int unlimited = UsableCores(root.path());
  if (unlimited == 1) GTEST_SKIP() << "there is only one core to limit";
  root.Write("proc/self/cgroup", "2:cpu,cpuacct:/old\n0::/a/b\n");
  root.Write("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
  EXPECT_EQ(UsableCores(root.path()), unlimited);
  root.Write("sys/fs/cgroup/a/cpu.max", "150000 100000\n");
  EXPECT_EQ(UsableCores(root.path()), 2);
  root.Write("sys/fs/cgroup/cpu,cpuacct/old/cpu.cfs_quota_us", "50000\n");
  root.Write("sys/fs/cgroup/cpu,cpuacct/old/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(UsableCores(root.path()), 1);
}

TEST(MemoryTest, TheLimitOfAnyEnclosingCgroupCounts) {
  const TempDir root;
  const uint64_t unlimited = UsableMemory(root.path());
  root.Write("proc/self/cgroup", "4:memory:/old/job\n0::/a/b\n");
  root.Write("sys/fs/cgroup/a/b/memory.max", "max\n");
  EXPECT_EQ(UsableMemory(root.path()), unlimited);
  root.Write("sys/fs/cgroup/a/memory.max", "3000\n");
  EXPECT_EQ(UsableMemory(root.path()), 3000);
  root.Write("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "2000\n");
  EXPECT_EQ(UsableMemory(root.path()), 2000);
}

}  // namespace
}  // namespace millrace
