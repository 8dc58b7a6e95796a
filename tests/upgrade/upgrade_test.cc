// Today's programs finish what earlier releases left half done, and redo none
// of it.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <xxhash.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "store/atomic_file.h"
#include "support/process.h"

namespace millrace {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

// The parameter is a release that has an archive in this folder.
class UpgradeTest : public testing::TestWithParam<const char*> {
 protected:
  static constexpr std::string_view kRecordedPath =
      "/tmp/millrace-upgrade-XXXXXX";

  void SetUp() override {
    ASSERT_NE(mkdtemp(path_.data()), nullptr);
    Shell(fmt::format("tar --no-same-owner -xzf '{}/tests/upgrade/{}.tar.gz'",
                      MILLRACE_SOURCE_DIR, GetParam()));
  }
  void TearDown() override { fs::remove_all(path_); }

  std::string Shell(const std::string& command) const {
    const Finished result = RunShell(path_, command);
    EXPECT_EQ(result.status, 0) << command << "\n" << result.err;
    return result.out;
  }

  // Changes only the folder's path and the checksums. It uses none of today's
  // code for journals, so that it cannot hide a change of format.
  void MoveJournalHere(const std::string& job) const {
    const std::string file = fmt::format("{}/{}/.millrace/journal", path_, job);
    std::string bytes = ReadFile(file).value();
    for (size_t at = 0; (at = bytes.find(kRecordedPath, at)) != bytes.npos;
         ++at) {
      bytes.replace(at, path_.size(), path_);
    }
    uint32_t size = 0;
    for (size_t at = bytes.find('\n') + 1; at < bytes.size(); at += 12 + size) {
      std::memcpy(&size, &bytes[at], sizeof(size));
      const uint64_t checksum = XXH3_64bits(&bytes[at + 12], size);
      std::memcpy(&bytes[at + 4], &checksum, sizeof(checksum));
    }
    ASSERT_OK(WriteFileAtomically(file, bytes, Durability::kUnsynced));
  }

  // Returns the tasks that were run. `command` takes the job's options last.
  std::vector<std::string> Resume(const std::string& job,
                                  const std::string& command,
                                  const std::string& then = "") const {
    MoveJournalHere(job);
    Shell(fmt::format("{} -o {} --resume --report r.json a b c {}", command,
                      job, then));
    return SortedLines(
        Shell(R"sh(jq -r '.attempts[] | "\(.phase) \(.task)"' r.json)sh"));
  }

  std::string Output(const std::string& job) const {
    return ReadOutput(path_ + "/" + job);
  }

  std::string path_{kRecordedPath};
};

TEST_P(UpgradeTest, ABundledAppsJobIsFinishedByTodaysApp) {
  EXPECT_THAT(Resume("app", "mrrun -r 2 wc"),
              ElementsAre("map 2", "reduce 0", "reduce 1"));
  EXPECT_THAT(SortedLines(Output("app")),
              ElementsAre("fig 3", "pear 3", "plum 3"));
}

TEST_P(UpgradeTest, SoItIsUnderMrcoordinator) {
  EXPECT_THAT(
      Resume("app", "mrcoordinator -r 2", "& mrworker --job app wc && wait $!"),
      ElementsAre("map 2", "reduce 0", "reduce 1"));
  EXPECT_THAT(SortedLines(Output("app")),
              ElementsAre("fig 3", "pear 3", "plum 3"));
}

TEST_P(UpgradeTest, ACompiledPluginLoadsAndFinishesItsJob) {
#ifndef __x86_64__
  GTEST_SKIP() << "the plugin was compiled for x86-64";
#endif
  EXPECT_THAT(Resume("plugin", "mrrun -r 2 ./moody.so"),
              ElementsAre("map 2", "reduce 0", "reduce 1"));
  EXPECT_EQ(SortedLines(Output("plugin")),
            SortedLines(Shell("sed 's/$/ 1/' a b c")));
}

TEST_P(UpgradeTest, KeysThatItEncodedSortWithTodays) {
  EXPECT_THAT(
      Resume("commands",
             "mrrun -r 1 --mapper cat --reducer cat --sort '-k1,1 -k2,2nr'"),
      ElementsAre("map 2", "reduce 0"));
  EXPECT_EQ(Output("commands"), Shell("LC_ALL=C sort -k1,1 -k2,2nr a b c"));
}

TEST_P(UpgradeTest, FinishedReducesAreKept) {
  EXPECT_THAT(
      Resume("reducing",
             "touch repaired; mrrun -r 3 --total-order --mapper cat --reducer "
             "'cat; test $mapreduce_task_partition != 2 || test -e repaired'"),
      ElementsAre("reduce 2"));
  EXPECT_EQ(Output("reducing"), Shell("LC_ALL=C sort -s -k1,1 a b c"));
}

TEST_P(UpgradeTest, ACommitThatWasCutShortIsUndoneAndMadeAgain) {
  Shell("! mrrun -o committing --resume sort missing");
  EXPECT_EQ(Output("committing"), Shell("LC_ALL=C sort a"));
  EXPECT_THAT(Resume("committing", "mrrun -r 2 --overwrite sort"),
              ElementsAre());
  EXPECT_EQ(Output("committing"), Shell("LC_ALL=C sort a b c"));
}

TEST_P(UpgradeTest, TheGearmanQueueRunsItsUnfinishedJobsAndNoOthers) {
#ifndef __x86_64__
  GTEST_SKIP() << "the plugin was compiled for x86-64";
#endif
  const Process server(path_,
                       "exec mrgearman serve -L 127.0.0.1 -p 0 --state queue");
  ASSERT_TRUE(WaitUntil([&] {
    return server.err().find("background jobs in") != std::string::npos;
  }));
  const std::string log = server.err();
  const int port = std::stoi(log.substr(log.find("127.0.0.1:") + 10));
  for (const char* function : {"finished", "waiting"}) {
    const Process worker(
        path_,
        fmt::format(
            "exec mrgearman work --server 127.0.0.1:{} --name {} ./moody.so",
            port, function));
    // It is served after all that was queued.
    Shell(fmt::format("mrgearman submit --server 127.0.0.1:{} {} a", port,
                      function));
  }
  EXPECT_THAT(SortedLines(Shell("cat mapped")),
              UnorderedElementsAre("first", "second"));
}

INSTANTIATE_TEST_SUITE_P(Releases, UpgradeTest, testing::Values("0.1.0"));

}  // namespace
}  // namespace millrace
