// mrrun and mrcoordinator as their users meet them: real processes and files.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <memory>

#include "base/file.h"
#include "coordinator/job_fixture.h"
#include "support/process.h"

namespace millrace {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// Refusals.

TEST_F(JobTest, ASuccessLeavesOnlyOutput) {
  dir_.Write("out/_SUCCESS", "a leftover");
  Succeeds("mrrun -o out -r 2 wc a");
  EXPECT_EQ(Run("LC_ALL=C ls -A out").out, "_SUCCESS\nmr-out-0\nmr-out-1\n");
  EXPECT_EQ(dir_.Read("out/_SUCCESS"), "");
  EXPECT_THAT(Output(), ElementsAre("x 2", "y 1"));
}

TEST_F(JobTest, BadUsageExitsWithTwo) {
  EXPECT_THAT(Fails("mrrun", 2), HasSubstr("give a PLUGIN"));
  EXPECT_THAT(Fails("mrrun wc", 2), HasSubstr("no INPUT"));
  EXPECT_THAT(Fails("mrcoordinator -r 0 a", 2), HasSubstr("--reducers"));
  EXPECT_THAT(Fails("mrrun --memory 1K wc a", 2), HasSubstr("at least 65536"));
  EXPECT_THAT(Fails("mrrun --listen nowhere wc a", 2), HasSubstr("--listen"));
  EXPECT_THAT(Fails("mrrun --mapper cat --skip-bad-records 1 a", 2),
              HasSubstr("needs a plugin"));
  for (const std::string program : {"mrrun", "mrcoordinator"}) {
    EXPECT_THAT(Run(program + " --help && echo ok").out,
                AllOf(HasSubstr("Examples:"), HasSubstr("\nok")));
    EXPECT_THAT(Run(program + " --version").out, HasSubstr(MILLRACE_VERSION));
  }
}

TEST_F(JobTest, AJobThatCannotStartNamesTheCauseAndLeavesNothing) {
  EXPECT_THAT(Fails("mrrun -o out wc a gone"), HasSubstr("gone: No such file"));
  EXPECT_THAT(Fails("mrcoordinator -o out gone"),
              HasSubstr("gone: No such file"));
  EXPECT_THAT(Fails("mrrun -o out --side-file gone wc a"),
              HasSubstr("gone: No such file"));
  EXPECT_THAT(Fails("mrrun -o out ./a a"),
              HasSubstr("./a: it is not a shared object"));
  EXPECT_THAT(Fails("mrrun -o out future_abi.so a"),
              HasSubstr("future_abi.so: it was built for plugin ABI version"));
  EXPECT_THAT(Fails("mrrun -o out --report gone/r.html wc a"),
              HasSubstr("gone/r.html"));
  EXPECT_THAT(Fails("mrrun -o a wc a"),
              HasSubstr("output folder a: Not a directory"));
  EXPECT_FALSE(Exists("out"));
}

TEST_F(JobTest, PermissionsAreRespectedByAUserWhoIsNotRoot) {
  Succeeds(
      "mkdir bin apps locked && cp \"$(which mrrun)\" bin && cp "
      "'" MILLRACE_BUILD_DIR
      "/apps/wc.so' apps && cp a secret && chmod -R a+rX . && chmod 777 . && "
      "chmod 0 secret && chmod 555 locked");
  const std::string mrrun =
      getuid() == 0
          ? "setpriv --reuid 65534 --regid 65534 --clear-groups bin/mrrun"
          : "bin/mrrun";
  EXPECT_THAT(Fails(mrrun + " -o locked wc a"),
              HasSubstr("output folder locked: Permission denied"));
  EXPECT_THAT(Fails(mrrun + " -o locked/out wc a"),
              HasSubstr("output folder locked/out: Permission denied"));
  EXPECT_THAT(Fails(mrrun + " -o out wc secret"),
              HasSubstr("secret: Permission denied"));
  Succeeds(mrrun + " -o out wc a");
}

TEST_F(JobTest, AJobFolderThatIsALinkIsRefusedAndNotFollowed) {
  dir_.Write("elsewhere/precious", "");
  EXPECT_THAT(Fails("ln -s elsewhere .millrace && mrrun wc a"),
              HasSubstr(".millrace"));
  EXPECT_EQ(Run("ls -A elsewhere").out, "precious\n");
}

TEST_F(JobTest, ASecondJobOnTheFolderIsRefusedAndDoesNoHarm) {
  dir_.Write("b", "hold\n");
  const auto first = StartHeld("mrrun -o out moody.so b");
  EXPECT_THAT(Fails("mrrun -o out --overwrite wc a"),
              HasSubstr("another job is using the output folder out"));
  LetGo();
  EXPECT_EQ(first->Wait(), 0);
  EXPECT_THAT(Output(), ElementsAre("hold 1"));
}

TEST_F(JobTest, ExistingOutputIsRefusedOrReplacedWhole) {
  Succeeds("mrrun -o out wc a");
  dir_.Write("b", "z\n");
  dir_.Write("bad", "throw\n");
  EXPECT_THAT(Fails("mrrun -o out wc b"), HasSubstr("out/mr-out-0 exists"));
  EXPECT_THAT(Fails("mrrun -o out --overwrite wc out"),
              HasSubstr("would replace its own input out/mr-out-0"));
  Fails("mrrun -o out --overwrite moody.so bad");
  EXPECT_THAT(Output(), ElementsAre("x 2", "y 1"));
  EXPECT_TRUE(Exists("out/_SUCCESS"));
  Succeeds("mrrun -o out --overwrite -r 1 wc b");
  EXPECT_EQ(Run("LC_ALL=C ls -A out; cat out/*").out,
            "_SUCCESS\nmr-out-0\nz 1\n");
}

TEST_F(JobTest, AWorkerWithAnotherProgramIsRefused) {
  dir_.Write("b", "hold\n");
  const auto coordinator = Start("mrcoordinator -o out b");
  const auto worker = StartHeld("mrworker --job out moody.so");
  EXPECT_THAT(Fails("mrworker --job out wc"),
              HasSubstr("started with the plugin moody"));
  EXPECT_THAT(Fails("mrworker --job out"), HasSubstr("with a PLUGIN"));
  LetGo();
  EXPECT_EQ(coordinator->Wait(), 0);
  EXPECT_EQ(worker->Wait(), 0);
  EXPECT_THAT(coordinator->err(), HasSubstr("refused a worker"));
}

// Bad records.

TEST_F(JobTest, AFaultIsReportedWithItsCauseAndItsRecordOrKey) {
  for (const auto& [line, place, cause] :
       {std::array{"segv", "b:2: ", "SIGSEGV"},
        {"abort", "b:2: ", "SIGABRT"},
        {"throw", "b:2: ", "in a mood"},
        {"bad key", "key \"bad key\"", "in a mood"},
        {"exit", "(b)", "lost 25 times"}}) {
    dir_.Write("b", fmt::format("x\n{}\ny\n", line));
    EXPECT_THAT(Fails("mrrun -o out -j 1 moody.so a b"),
                AllOf(HasSubstr(place), HasSubstr(cause)));
    EXPECT_TRUE(OutputFiles(dir_.Path("out")).empty());
  }
}

TEST_F(JobTest, SkippedRecordsAreListedAndAllOthersCountOnce) {
  dir_.Write("b", "x\nsegv\ny\nthrow\nabort\nz\n");
  dir_.Write("c", "throw\nx\n");
  EXPECT_THAT(Fails("mrrun -o out --skip-bad-records 3 moody.so a b c"),
              HasSubstr("--skip-bad-records"));
  EXPECT_THAT(
      Succeeds("mrrun -o out --skip-bad-records 4 --resume moody.so a b c"),
      AllOf(HasSubstr("lines = 7"), HasSubstr("skipped 4 bad records")));
  EXPECT_THAT(Output(), ElementsAre("x 4", "y 2", "z 1"));
  EXPECT_EQ(Run("cut -d' ' -f1 out/_SKIPPED").out, "b:2:\nb:4:\nb:5:\nc:1:\n");
  Succeeds("mrrun -o out --overwrite wc a");
  EXPECT_FALSE(Exists("out/_SKIPPED"));
}

// Stopping and resuming. With one worker, the longer file `b` is mapped first.

class ResumeTest : public JobTest {
 protected:
  ResumeTest() {
    dir_.Write("b", "log b\nfirst of the two\n");
    dir_.Write("c", "log c\nhold\n");
  }

  void AwaitJournalOfB() const {
    EXPECT_TRUE(WaitUntil([&] {
      return dir_.Read("out/.millrace/journal").find("lines") !=
             std::string::npos;
    }));
  }
  // Returns what the job said.
  std::string Interrupt(const std::string& command, int signal = SIGINT) const {
    const auto job = StartHeld(command);
    AwaitJournalOfB();
    signal == SIGINT ? job->SignalGroup(signal) : job->Signal(signal);
    EXPECT_EQ(job->Wait(), 128 + signal) << job->err();
    // Every process of the job has its folder as working directory.
    EXPECT_TRUE(WaitUntil([&] {
      return RunShell("/", "readlink /proc/[0-9]*/cwd").out.find(dir_.path()) ==
             std::string::npos;
    }));
    LetGo();
    return job->err();
  }
  void ExpectWholeOutput() const {
    EXPECT_THAT(Output(), ElementsAre("first of the two 1", "hold 1", "log b 1",
                                      "log c 1"));
    EXPECT_FALSE(Exists("out/.millrace"));
  }

  const std::string job_ = "mrrun -o out -j 1 moody.so b c";
};

TEST_F(ResumeTest, CtrlCLeavesNoProcessAndSaysHowToCarryOn) {
  EXPECT_THAT(Interrupt(job_),
              AllOf(HasSubstr("--resume"), Not(HasSubstr("error"))));
  EXPECT_THAT(Succeeds(job_ + " --resume"), HasSubstr("lines = 4"));
  EXPECT_EQ(dir_.Read("mapped"), "b\nc\nc\n");
  ExpectWholeOutput();
}

TEST_F(ResumeTest, SigkillLeavesNoProcessAndLosesNoFinishedWork) {
  Interrupt(job_, SIGKILL);
  Succeeds(job_ + " --resume");
  EXPECT_EQ(dir_.Read("mapped"), "b\nc\nc\n");
  ExpectWholeOutput();
}

TEST_F(ResumeTest, WithNothingToResumeItIsAPlainStart) {
  LetGo();
  Succeeds(job_ + " --resume");
  ExpectWholeOutput();
}

TEST_F(ResumeTest, RunningWorkersWaitForTheCoordinator) {
  for (const int signal : {SIGKILL, SIGTERM}) {
    Succeeds("rm -rf out go held mapped");
    const auto coordinator = Start("mrcoordinator -o out b c");
    const auto worker = StartHeld("mrworker --job out moody.so");
    AwaitJournalOfB();
    coordinator->Signal(signal);
    coordinator->Wait();
    LetGo();
    Succeeds("mrcoordinator -o out b c --resume");
    EXPECT_EQ(worker->Wait(), 0) << worker->err();
    EXPECT_EQ(dir_.Read("mapped"), "b\nc\nc\n");
    ExpectWholeOutput();
  }
}

TEST_F(ResumeTest, EachChangeIsRefusedByNameAndCostsNothing) {
  dir_.Write("side", "1");
  const std::string start =
      "mrrun -o out -j 1 -D k=1 --side-file side moody.so ";
  Interrupt(start + "b c");
  const std::string resume = start + "--resume ";
  for (const auto& [command, change] : std::map<std::string, std::string>{
           {resume + "b c a", "the input a is new"},
           {resume + "b", "the input c is no longer there"},
           {resume + "c b", "the order of the inputs"},
           {resume + "b c -D k=2", "-D k has changed"},
           {resume + "b c -D j=1", "-D j is new"},
           {resume + "b c -r 3", "-r has changed"},
           {resume + "b c --split-size 1M", "--split-size has changed"},
           {resume + "b c --compress gzip", "--compress has changed"},
           {resume + "b c --records lines:2", "--records has changed"},
           {"mrrun -o out -D k=1 --side-file side --resume wc b c",
            "the plugin has changed"},
           {job_ + " -D k=1 --resume",
            "the side file side is no longer there"}}) {
    EXPECT_THAT(Fails(command), HasSubstr(change));
  }
  EXPECT_THAT(Fails("cp -p b saved; echo more >> b; " + resume + "b c"),
              HasSubstr("the input b has changed"));
  Succeeds("cp -p saved b; " + resume + "b c --task-timeout 1m");
  EXPECT_EQ(dir_.Read("mapped"), "b\nc\nc\n");
}

TEST_F(ResumeTest, AnEditedScriptIsAChangeButAFileThatItWritesIsNot) {
  dir_.Write("map.sh", "grep -v hold | grep first || test -e go");
  const std::string job =
      "mrrun -o out -j 1 --mapper 'tee -a log | sh map.sh' b c";
  Fails(job);
  LetGo();
  EXPECT_THAT(Fails("cp -p map.sh saved; echo >> map.sh; " + job + " --resume"),
              HasSubstr("the script map.sh has changed"));
  EXPECT_THAT(Succeeds("cp -p saved map.sh; " + job + " --resume"),
              HasSubstr("resuming"));
}

TEST_F(ResumeTest, PipedInputMustBeTheSame) {
  Interrupt("mrrun -o out -j 1 moody.so - c < <(cat b)");
  const std::string resume = " | mrrun -o out --resume moody.so - c";
  EXPECT_THAT(Fails("tr f F < b" + resume),
              HasSubstr("standard input has changed"));
  Succeeds("cat b" + resume);
  EXPECT_EQ(dir_.Read("mapped"), "b\nc\nc\n");
  ExpectWholeOutput();
}

TEST_F(ResumeTest, WithoutResumeALittleWorkIsCleared) {
  Interrupt(job_);
  Succeeds(job_);
  EXPECT_EQ(dir_.Read("mapped"), "b\nc\nb\nc\n");
}

TEST_F(ResumeTest, WithoutResumeAMinuteOfWorkIsKept) {
  // Its one finished task took 61 s.
  Succeeds("mkdir -p out; mkdir -m 700 out/.millrace; cp '" MILLRACE_SOURCE_DIR
           "/tests/coordinator/state/journal-v1.bin' out/.millrace/journal");
  EXPECT_THAT(Fails("mrrun -o out wc a"),
              AllOf(HasSubstr("--resume"), HasSubstr("--overwrite")));
  Fails("mrrun -o out --overwrite wc gone");
  EXPECT_TRUE(Exists("out/.millrace/journal"));
  Succeeds("mrrun -o out --overwrite wc a");
}

TEST_F(ResumeTest, ANewerJournalIsLeftAlone) {
  Succeeds("mkdir -p out; mkdir -m 700 out/.millrace");
  dir_.Write("out/.millrace/journal", "millrace journal 3\n");
  EXPECT_THAT(Fails("mrrun -o out wc a"), HasSubstr("newer Millrace"));
  EXPECT_TRUE(Exists("out/.millrace/journal"));
}

TEST_F(ResumeTest, AJobKilledAfterItsCommitOnlyTidiesUp) {
  Interrupt(job_);
  Succeeds(
      "cp -a out/.millrace saved; " + job_ +
      " --resume && mv saved out/.millrace && touch out/.millrace/committed");
  EXPECT_THAT(Succeeds(job_ + " --resume"), HasSubstr("already finished"));
  ExpectWholeOutput();
}

// Disks and files that misbehave.

TEST_F(ResumeTest, MissingOrCorruptMapOutputIsRemade) {
  for (const char* damage : {"rm $f", ": > $f",
                             "cp -p $f old; printf '\\377\\377' | dd of=$f "
                             "bs=1 seek=30 conv=notrunc; touch -r old $f"}) {
    Succeeds("rm -rf out go held mapped");
    const auto job = StartHeld(job_ + " -r 1");
    AwaitJournalOfB();
    Succeeds(fmt::format("f=$(echo out/.millrace/attempts/*-0); {}", damage));
    LetGo();
    EXPECT_EQ(job->Wait(), 0) << job->err();
    EXPECT_THAT(job->err(), HasSubstr("lines = 4"));
    EXPECT_EQ(dir_.Read("mapped"), "b\nc\nb\n") << damage;
    ExpectWholeOutput();
  }
}

TEST_F(ResumeTest, AFileThatChangesAfterItWasReadFailsTheJob) {
  dir_.Write("side", "1");
  for (const std::string file : {"b", "side"}) {
    Succeeds("rm -rf out go held; cp -p " + file + " saved");
    const auto job = StartHeld(job_ + " --side-file side");
    Succeeds("truncate -s -1 " + file);
    LetGo();
    EXPECT_EQ(job->Wait(), 1);
    EXPECT_THAT(job->err(), HasSubstr(file + ": the file changed"));
    EXPECT_TRUE(Output().empty());
    Succeeds("cp -p saved " + file + "; " + job_ +
             " --side-file side --resume");
    ExpectWholeOutput();
  }
}

TEST_F(JobTest, AFullDiskIsAClearErrorThatCanBeResumed) {
  const std::string small_disk =
      "mkdir -p disk; unshare -rm bash -c 'mount -t tmpfs -o size={}k none "
      "disk && {}'";
  if (Run(fmt::format(fmt::runtime(small_disk), 4, "true")).status != 0) {
    GTEST_SKIP() << "this user cannot mount a small file system";
  }
  Succeeds("for i in 1 2 3; do seq -f \"$i%.0f\" 20000 > n$i; done");
  // Full for the journal, for map output, and for final output.
  for (const int kilobytes : {4, 300, 900}) {
    const Finished job =
        Run(fmt::format(fmt::runtime(small_disk), kilobytes,
                        "! mrrun -o disk/out moody.so n? && ! ls "
                        "disk/out/mr-out-* 2> /dev/null && "
                        "mount --options-mode ignore -o remount,size=9m disk "
                        "&& mrrun -q -o disk/out "
                        "moody.so n? --resume && "
                        "cat disk/out/mr-out-* | sort -u | grep -c \" 1$\""));
    EXPECT_THAT(job.err, HasSubstr("No space left on device")) << kilobytes;
    EXPECT_EQ(job.out, "60000\n") << job.err;
  }
}

}  // namespace
}  // namespace millrace
