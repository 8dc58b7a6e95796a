// What an output folder, a report or an exit status says of a job is true.

#include <fmt/core.h>

#include <csignal>

#include "coordinator/job_fixture.h"

namespace millrace {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class OutputFolderTest : public JobTest {
 protected:
  // Runs its first reduce, and holds the second.
  const std::string two_reduces_ =
      "-o out -r 2 --mapper 'seq 20' --reducer 'test $mapreduce_task_partition "
      "= 0 || "
      "{ touch held; until test -e go; do sleep 0.01; done; }; echo "
      "$mapreduce_task_partition >> reduced; cat' a";

  // Changes a byte of the first reduce's output, but not its size or time.
  void DamageOutput() const {
    Succeeds(
        "f=$(echo out/.millrace/attempts/*-1); cp -p $f old; "
        "printf X | dd of=$f conv=notrunc; touch -r old $f");
  }

  std::string Report(const std::string& field) const {
    return Run("jq -j '." + field + "' r.json").out;
  }
};

TEST_F(OutputFolderTest, AJobWhoseFolderIsRemovedLeavesTheNextOneAlone) {
  const std::string mapper =
      "--mapper 'touch {0}; until test -e go{0}; do sleep 0.01; done; echo "
      "{0}' a";
  const auto first =
      Start("mrrun -j 1 -o out " + fmt::format(fmt::runtime(mapper), "one"));
  ASSERT_TRUE(WaitUntil([&] { return Exists("one"); }));
  // So that it cannot notice before the next job is there.
  first->Signal(SIGSTOP);
  Succeeds("rm -rf out");
  const auto second =
      Start("mrrun -j 1 -o out " + fmt::format(fmt::runtime(mapper), "two"));
  ASSERT_TRUE(WaitUntil([&] { return Exists("two"); }));
  dir_.Write("goone", "");
  first->Signal(SIGCONT);
  EXPECT_EQ(first->Wait(), 1);
  EXPECT_THAT(first->err(), HasSubstr("out/.millrace was removed"));
  EXPECT_TRUE(Output().empty());
  EXPECT_TRUE(Exists("out/.millrace/address"));
  dir_.Write("gotwo", "");
  EXPECT_EQ(second->Wait(), 0) << second->err();
  EXPECT_THAT(Output(), ElementsAre("two"));
}

TEST_F(OutputFolderTest, DamageToOutputBeforeTheCommitIsFound) {
  for (const bool resumed : {false, true}) {
    for (const std::string listen : {"", " --listen 127.0.0.1:0"}) {
      Succeeds("rm -rf out go held reduced");
      const std::string command = "mrrun -j 1 " + two_reduces_ + listen;
      auto job = StartHeld(command);
      if (resumed) {
        job->Signal(SIGTERM);
        job->Wait();
      }
      DamageOutput();
      LetGo();
      if (resumed) job = Start(command + " --resume");
      EXPECT_EQ(job->Wait(), 0) << job->err();
      EXPECT_EQ(Output(), SortedLines(Run("seq 20").out)) << resumed << listen;
    }
  }
}

TEST_F(OutputFolderTest, OutputThatWasOnlyCopiedIsNotMadeAgain) {
  const auto job = StartHeld("mrrun -j 1 " + two_reduces_);
  job->Signal(SIGTERM);
  job->Wait();
  LetGo();
  Succeeds("cp -a out copy; rm -r out reduced; mv copy out; mrrun --resume " +
           two_reduces_);
  EXPECT_EQ(dir_.Read("reduced"), "1\n");
}

TEST_F(OutputFolderTest, AFrozenWorkerDoesNotTakeAnOldSuccessForItsJobs) {
  Succeeds("mrrun -o out wc a");
  dir_.Write("b", "hold\n");
  const auto coordinator = Start("mrcoordinator -o out --overwrite b");
  const auto worker = StartHeld("mrworker --job out moody.so");
  worker->SignalGroup(SIGSTOP);
  // It misses the end, which a later run of the coordinator sees.
  coordinator->Signal(SIGKILL);
  coordinator->Wait();
  Fails("mrcoordinator -o out --overwrite --resume gone");
  worker->SignalGroup(SIGCONT);
  EXPECT_EQ(worker->Wait(), 1);
  EXPECT_THAT(worker->err(), HasSubstr("did not finish"));
}

TEST_F(OutputFolderTest, ResumingAFinishedJobDoesNothing) {
  dir_.Write("b", "log b\n");
  const std::string job = "mrrun -o out --resume moody.so b";
  Succeeds(job + " --report r.json");
  EXPECT_THAT(Succeeds(job + " --report r.json"),
              HasSubstr("already finished"));
  EXPECT_EQ(Report("counters.lines"), "1");
  Succeeds("rm r.json; " + job + " --report r.json");
  EXPECT_EQ(Report("state"), "succeeded");
  Succeeds("mrcoordinator -o out --resume b");
  EXPECT_EQ(dir_.Read("mapped"), "b\n");
  EXPECT_EQ(Run("ls -A out | grep -v mr-out; cat out/_SUCCESS").out,
            "_SUCCESS\n");

  for (const std::string& other :
       {job + " -r 3", job + " a", std::string("mrrun -o out --resume wc b"),
        "mv out/mr-out-3 .; " + job,
        fmt::format("mv mr-out-3 out; {0} && touch b && {0}", job)}) {
    EXPECT_THAT(Fails(other),
                AllOf(HasSubstr("has changed"), HasSubstr("--overwrite")))
        << other;
  }
  Succeeds(job + " --overwrite; " + job + " --overwrite");
  EXPECT_EQ(dir_.Read("mapped"), "b\nb\nb\n");
  Fails("echo >> moody.so; mrcoordinator -o out --resume b");
}

TEST_F(OutputFolderTest, AnEditedScriptIsAChangeHoweverItIsNamed) {
  for (const char* mapper :
       {R"(sh "$PWD/sub/m.sh")", R"(sh "${HOME}"/sub/m.sh)", "sh ~/sub/m.sh",
        "cd sub && sh m.sh", "sed -fsub/m.sh", "sed --file=sub/m.sh",
        "python3 -m sub.m"}) {
    const std::string job =
        fmt::format("HOME=$PWD mrrun -o out --resume a --mapper '{}'", mapper);
    Succeeds("rm -rf out; mkdir -p sub; touch sub/m.sh sub/m.py; " + job);
    Fails("echo | tee -a sub/m.sh >> sub/m.py; " + job);
  }
}

TEST_F(OutputFolderTest, AReportIsNeverAnEarlierJobs) {
  const std::string job = "mrrun -o out --overwrite --report r.json ";
  for (const char* start : {"wc gone", "no_such_app a", "wc a -r 0", "wc"}) {
    Succeeds(job + "wc a");
    EXPECT_EQ(Report("state"), "succeeded");
    EXPECT_NE(Run(job + start).status, 0);
    EXPECT_EQ(Report("state"), "failed") << start;
    EXPECT_EQ(Report("date | fromdate | now - . | fabs < 600"), "true");
  }
  Succeeds(job + "wc a");
  dir_.Write("b", "hold\n");
  StartHeld(job + "moody.so b");  // And killed.
  EXPECT_EQ(Report("state"), "running");
}

TEST_F(OutputFolderTest, MrsequentialCommitsAsAJobDoes) {
  dir_.Write("b", "x\nthrow\n");
  Succeeds(
      "mrrun -o out --skip-bad-records 1 moody.so b; mrsequential -o out "
      "--overwrite wc a");
  EXPECT_EQ(Run("LC_ALL=C ls -A out").out, "_SUCCESS\nmr-out-0\n");
  dir_.Write("b", "hold\n");
  const auto running = StartHeld("mrrun -o out --overwrite moody.so b");
  EXPECT_THAT(Fails("mrsequential -o out --overwrite wc a"),
              HasSubstr("another job"));
}

}  // namespace
}  // namespace millrace
