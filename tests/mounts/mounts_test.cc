// Jobs on mounts that lack something, and on disks that lose power.

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>

#include "commands/job_fixture.h"
#include "mounts/test_mount.h"

namespace millrace {
namespace {

using testing::HasSubstr;

constexpr char kCannotMount[] = "this user cannot mount a FUSE file system";

using MountTest = JobTest;

TEST_F(MountTest, FilesWithOneInodeNumberBothCount) {
  const auto mount =
      TestMount::At(dir_.Path("disk"), {.has_one_inode_number = true});
  if (!mount) GTEST_SKIP() << kCannotMount;
  Shell("echo x > disk/a; echo y > disk/b");
  EXPECT_EQ(Output("sort disk"), "x\ny\n");
}

TEST_F(MountTest, AJobRunsWhereThereAreNoPermissionsSocketsOrLocks) {
  dir_.Write("in", "b\na\n");
  for (const TestMount::Quirks quirks :
       std::vector<TestMount::Quirks>{{.fakes_permissions = true},
                                      {.lacks_sockets = true},
                                      {.lacks_locks = true},
                                      {true, true, true, true}}) {
    const auto mount = TestMount::At(dir_.Path("disk"), quirks);
    if (!mount) GTEST_SKIP() << kCannotMount;
    Shell("rm -f go started");
    const std::string job =
        "-o disk/out --resume in --mapper 'touch started; until test -e go; do "
        "sleep 0.01; done; cat' -r 1 --reducer cat";
    Process coordinator(dir_.path(), "exec mrcoordinator " + job);
    Process worker(dir_.path(),
                   "exec mrworker --job disk/out --scratch scratch");
    ASSERT_TRUE(WaitUntil([&] {
      return !coordinator.Running() ||
             std::filesystem::exists(dir_.Path("started"));
    }));
    ASSERT_TRUE(coordinator.Running()) << coordinator.err();
    EXPECT_THAT(RunShell(dir_.path(), "mrrun -o disk/out sort in").err,
                HasSubstr("another job"));
    if (quirks.fakes_permissions) {
      EXPECT_EQ(Shell("grep -rl secret disk || true"), "");
    }
    dir_.Write("go", "");
    EXPECT_EQ(coordinator.Wait(), 0) << coordinator.err();
    EXPECT_EQ(worker.Wait(), 0) << worker.err();
    EXPECT_EQ(ReadOutput(dir_.Path("disk/out")), "a\nb\n");

    Shell("rm started; mrrun " + job + " && test ! -e started");
    Shell("mrrun -o disk/out --overwrite -r 1 --listen 127.0.0.1:0 uniq in");
    EXPECT_EQ(Shell("LC_ALL=C ls -A disk/out"),
              ".millrace-receipt\n_SUCCESS\nmr-out-0\n");
  }
}

struct PowerLossCase {
  std::string name;
  std::string job;
  bool replaces = false;
  bool syncs_by_process = false;
};

void PrintTo(const PowerLossCase& test, std::ostream* out) {
  *out << test.name;
}

class PowerLossTest : public JobTest,
                      public testing::WithParamInterface<PowerLossCase> {
 protected:
  using Result = std::map<std::string, std::string>;

  // What `ls` and `cat` show of an output folder.
  Result ResultIn(const std::string& folder) const {
    Result result;
    std::error_code missing;
    for (const auto& entry :
         std::filesystem::directory_iterator(dir_.Path(folder), missing)) {
      const std::string name = entry.path().filename();
      if (name[0] != '.')
        result[name] = dir_.Read(fmt::format("{}/{}", folder, name));
    }
    return result;
  }

  // Puts what is left of the disk in the folder "after".
  void Reboot(const TestMount::Image& image) const {
    std::filesystem::remove_all(dir_.Path("after"));
    mkdir(dir_.Path("after").c_str(), 0700);
    for (const auto& [name, entry] : image) {
      if (entry.is_folder) {
        mkdir(dir_.Path("after/" + name).c_str(), 0700);
        continue;
      }
      const timespec time = {entry.modified_ns / 1'000'000'000,
                             entry.modified_ns % 1'000'000'000};
      const timespec times[] = {time, time};
      utimensat(AT_FDCWD, dir_.Write("after/" + name, entry.contents).c_str(),
                times, 0);
    }
  }
};

TEST_P(PowerLossTest, TheResultIsTheOldOneOrTheNewOne) {
  const auto mount = TestMount::At(
      dir_.Path("disk"), {.syncs_by_process = GetParam().syncs_by_process});
  if (!mount) GTEST_SKIP() << kCannotMount;
  Shell("seq 100 150 > old; seq 200 250 > new");
  if (GetParam().replaces) Shell("mrrun -j 1 -r 3 -o disk/deep/out sort old");
  const Result before = ResultIn("disk/deep/out");
  mount->SyncAndRecord();
  Shell(GetParam().job + " --overwrite -o disk/deep/out");
  const Result after = ResultIn("disk/deep/out");
  ASSERT_NE(before, after);

  Reboot(mount->SafeImage());
  ASSERT_EQ(ResultIn("after/deep/out"), after) << "the status 0 came too early";

  int cut_commits = 0;
  for (const TestMount::Image& image : mount->Images()) {
    Reboot(image);
    const Result left = ResultIn("after/deep/out");
    if (left != before && left != after) {
      ++cut_commits;
      ASSERT_FALSE(left.contains("_SUCCESS"));
      EXPECT_THAT(Failure("sort after/deep/out"),
                  HasSubstr("has not finished"));
    } else if (!image.contains("deep/out/.millrace/commit")) {
      continue;
    }
    // Any job mends the folder, even one that then fails.
    RunShell(dir_.path(), "mrrun -j 1 -o after/deep/out --resume sort missing");
    ASSERT_THAT(ResultIn("after/deep/out"), testing::AnyOf(before, after));
    Shell("mrrun -j 1 -r 2 sort new -o after/deep/out --overwrite --resume");
    ASSERT_EQ(ReadOutput(dir_.Path("after/deep/out")), dir_.Read("new"));
  }
  EXPECT_GT(cut_commits, 0);
}

INSTANTIATE_TEST_SUITE_P(
    , PowerLossTest,
    testing::Values(
        PowerLossCase{"Fresh", "mrrun -j 2 -r 2 sort new"},
        PowerLossCase{"Overwrite", "mrrun -j 2 -r 2 sort new", true},
        PowerLossCase{"OtherHosts",
                      "mrrun -j 2 -r 2 --listen 127.0.0.1:0 sort new", true,
                      true},
        PowerLossCase{"Sequential", "mrsequential sort new", true}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace millrace
