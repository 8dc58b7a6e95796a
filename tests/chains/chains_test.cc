// Steps and rounds as a user meets them.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <csignal>
#include <filesystem>
#include <numeric>
#include <random>

#include "support/process.h"

namespace millrace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Halves each number, and counts those that are still above 1.
constexpr char kHalve[] = "--mapper ./halve.sh --repeat-while numbers.large";

class ChainsTest : public testing::Test {
 protected:
  ChainsTest() {
    dir_.Write("in", "b\na\nb\n");
    dir_.Write("numbers", "8\n300\n");
    Script("halve.sh", R"(
      echo "$millrace_round" >> rounds
      if [ "$millrace_round" = "$hold" ] && [ ! -e go ]; then touch held; sleep 60; fi
      [ "$millrace_round" != "$fail" ] || exit 3
      awk '{ n = int($1 / 2); print n }
           n > 1 { print "reporter:counter:numbers,large,1" > "/dev/stderr" }')");
    Succeeds("cp " MILLRACE_BUILD_DIR "/tests/chains/*.so " MILLRACE_BUILD_DIR
             "/examples/*.so .");
  }

  void Script(const std::string& name, const std::string& text) const {
    std::filesystem::permissions(dir_.Write(name, "#!/bin/sh\n" + text + "\n"),
                                 std::filesystem::perms::owner_all);
  }

  // Both return what the command said.
  std::string Succeeds(const std::string& command) const {
    return Ends(command, 0);
  }
  std::string Ends(const std::string& command, int status) const {
    const Finished job = RunShell(dir_.path(), command);
    EXPECT_EQ(job.status, status) << command << "\n" << job.err;
    return job.err;
  }

  // The lines of the result, which mrrun and mrsequential must agree on.
  std::vector<std::string> Result(const std::string& steps) const {
    Succeeds("mrsequential --overwrite -o reference " + steps);
    Succeeds("mrrun --overwrite -o out " + steps);
    EXPECT_EQ(Output(), SortedLines(ReadOutput(dir_.Path("reference"))));
    return Output();
  }
  std::vector<std::string> Output() const {
    return SortedLines(ReadOutput(dir_.Path("out")));
  }
  bool Exists(const std::string& name) const {
    return std::filesystem::exists(dir_.Path(name));
  }

  TempDir dir_;
};

TEST_F(ChainsTest, PluginsShareNoVariableWithEachOtherOrWithTheirOtherSteps) {
  EXPECT_THAT(Result("-D tag=1 ./red.so numbers --then ./blue.so --then "
                     "./red.so -D tag=3"),
              ElementsAre("300 red1 blue red3", "8 red1 blue red3"));
}

TEST_F(ChainsTest, ALaterStepReadsItsOwnInputAfterTheStepBefore) {
  dir_.Write("names", "a\tAnn\nb\tBob\n");
  EXPECT_THAT(
      Result("--mapper cat --reducer count in --then join names --then sort"),
      ElementsAre("a\t1\tAnn", "b\t2\tBob"));
}

TEST_F(ChainsTest, APluginsStepsPassPairsRepeatAndJoin) {
  EXPECT_THAT(Result("./joined.so in"),
              ElementsAre("a now 8 was 1", "b now 16 was 2"));
}

TEST_F(ChainsTest, AStepRepeatsWhileItCountsOrAFixedNumberOfTimes) {
  EXPECT_THAT(Result(std::string(kHalve) + " numbers"), ElementsAre("0", "1"));
  EXPECT_THAT(Result("--mapper ./halve.sh --max-rounds 2 numbers"),
              ElementsAre("2", "75"));
  EXPECT_THAT(Result("sort numbers --then --mapper ./halve.sh --max-rounds 3 "
                     "--then ./red.so"),
              ElementsAre("1 red", "37 red"));
  // All three steps repeat, so the words of the first result are scored too.
  EXPECT_THAT(Result("./tf_idf.so --max-rounds 2 -r 1 in"),
              testing::Contains("in\tstep-1.3/mr-out-0\t0"));
  EXPECT_THAT(Ends("mrrun -o no ./joined.so --repeat-while x in", 1),
              HasSubstr("by itself"));
}

TEST_F(ChainsTest, ARoundKnowsTheLastRoundsCounters) {
  Script("say.sh", R"sh(
    sed "s/\$/ $millrace_round:${millrace_last_a_b:-none}/"
    [ $millrace_round = 2 ] || echo "reporter:counter:a,b,$((millrace_round * 10))" >&2)sh");
  dir_.Write("one", "x\n");
  EXPECT_THAT(Result("--mapper ./say.sh --max-rounds 3 one"),
              ElementsAre("x 1:none 2:10 3:0"));
  EXPECT_THAT(Succeeds("mrrun -o again --mapper ./say.sh --max-rounds 3 one"),
              HasSubstr("counter a.b = 40 (30 in the last round)"));
}

TEST_F(ChainsTest, APluginSeesNoCountersOfTheProgramsBeforeIt) {
  dir_.Write("edges", "a b\nb c\n");
  const std::string again =
      " --then --mapper 'cut -f1,3 | grep -v ^c' --then pagerank";
  EXPECT_EQ(Result("pagerank edges" + again), Result("pagerank edges"));
}

TEST_F(ChainsTest, OnlyTheFirstRoundIsDecodedAndOnlyTheLastCompressed) {
  dir_.Write("latin", "caf\xe9\n");
  EXPECT_THAT(Result("--encoding latin1 --mapper cat --max-rounds 3 latin"),
              ElementsAre("café"));
  Succeeds(
      fmt::format("mrrun -o packed --compress gzip {} numbers && "
                  "[ \"$(zcat packed/mr-out-*.gz)\" = $'0\\n1' ]",
                  kHalve));
}

TEST_F(ChainsTest, RunningOutOfRoundsFailsAndCanGoOnWithMore) {
  const std::string job =
      fmt::format("-o out {} numbers --max-rounds ", kHalve);
  for (const std::string program : {"mrsequential ", "mrrun "}) {
    EXPECT_THAT(Ends(fmt::format("rm -f rounds; {}{}3", program, job), 1),
                HasSubstr("step 1 (./halve.sh), round 3: the counter "
                          "numbers.large is still 1"));
    EXPECT_FALSE(Exists("out/_SUCCESS"));
  }
  Succeeds("mrrun --resume " + job + "8");
  EXPECT_THAT(Output(), ElementsAre("0", "1"));
  EXPECT_EQ(dir_.Read("rounds"), "1\n2\n3\n4\n5\n6\n7\n8\n");
}

TEST_F(ChainsTest, AMisspeltCounterIsRefusedOrPointedOut) {
  for (const std::string program : {"mrrun", "mrsequential"}) {
    const std::string job =
        program +
        " --overwrite -o out --mapper ./halve.sh numbers --repeat-while ";
    for (const char* name : {"large", "numbers,large", "Numbers.Large"}) {
      EXPECT_THAT(Ends(job + name, 1), HasSubstr("name is numbers.large"));
    }
    EXPECT_THAT(Succeeds(job + "other"),
                HasSubstr("nothing was counted as other"));
  }
}

TEST_F(ChainsTest, AStepsEncodingAndBadRecordsAreThoseOfItsOwnInput) {
  dir_.Write("totals", "café\t1\n");
  dir_.Write("latin", "caf\xe9\tz\n");
  EXPECT_THAT(Result("sum totals --then join latin --encoding latin1"),
              ElementsAre("café\t1\tz"));
  dir_.Write("more", "café\t1\nbad\n");
  Succeeds(
      "mrrun -o loop sum totals --then sum more --max-rounds 3 "
      "--skip-bad-records 1");
  EXPECT_EQ(ReadOutput(dir_.Path("loop")), "café\t4\n");
  EXPECT_EQ(SortedLines(dir_.Read("loop/_SKIPPED")).size(), 1);
}

TEST_F(ChainsTest, NoEdgeOfAnEarlierStepIsTakenForAHeader) {
  dir_.Write("edges", "to,from\nfrom,to\n");
  EXPECT_THAT(Result("sort edges --then pagerank"),
              ElementsAre("from\t1\tto", "to\t1\tfrom"));
}

TEST_F(ChainsTest, AJobKilledInRound7ResumesInRound7) {
  for (const std::string scratch : {"", "--scratch fast"}) {
    const std::string job = fmt::format(
        "mrrun -o out {} sort numbers --then {} --reducer cat -r 1 -D hold=7",
        scratch, kHalve);
    Succeeds("rm -rf out rounds held go");
    Process killed(dir_.path(), "exec " + job);
    ASSERT_TRUE(WaitUntil([&] { return Exists("held"); })) << killed.err();
    // Round 5's files go once the journal says that round 6 is over. That
    // leaves round 6's output, and without --scratch the output of two maps.
    const std::string is_recorded =
        fmt::format("[ $(ls out/.millrace/attempts | wc -l) -le {} ]",
                    scratch.empty() ? 3 : 1);
    ASSERT_TRUE(WaitUntil(
        [&] { return RunShell(dir_.path(), is_recorded).status == 0; }));
    killed.SignalGroup(SIGKILL);
    killed.Wait();
    dir_.Write("go", "");
    EXPECT_THAT(Ends(job + " -D other=1 --resume", 1),
                HasSubstr("in step 2, -D other is new"));
    EXPECT_THAT(Succeeds("rm rounds; " + job + " --resume"),
                HasSubstr("resuming in step 2, round 7"));
    EXPECT_EQ(dir_.Read("rounds"), "7\n8\n");
    EXPECT_THAT(Output(), ElementsAre("0", "1"));
  }
  EXPECT_TRUE(std::filesystem::is_empty(dir_.Path("fast")));
}

TEST_F(ChainsTest, ScratchHoldsAFewRoundsWhereverItIs) {
  // It waits for the files of earlier rounds to go, which happens beside it.
  Script("few.sh", R"(
    until [ $(find out/.millrace/attempts fast -type f 2>/dev/null | wc -l) -le 8 ]; do
      sleep 0.01
    done
    cat)");
  for (const std::string scratch : {"", "--scratch fast"}) {
    Succeeds(
        "timeout 60 mrrun --overwrite -o out --mapper ./few.sh --reducer cat "
        "-r 1 "
        "--max-rounds 30 in " +
        scratch);
    EXPECT_THAT(Output(), ElementsAre("a", "b", "b"));
  }
}

TEST_F(ChainsTest, ScratchOutlivesAFailureUntilAnotherJobTakesTheFolder) {
  Ends(
      "mrrun -o out --scratch fast --mapper cat --reducer 'cat; test -e go' in",
      1);
  EXPECT_FALSE(std::filesystem::is_empty(dir_.Path("fast")));
  Succeeds("mrrun -o out --overwrite --scratch fast wc in");
  EXPECT_TRUE(std::filesystem::is_empty(dir_.Path("fast")));
}

TEST_F(ChainsTest, AFailureNamesItsStepItsRoundAndItsRecord) {
  dir_.Write("mixed", "a\nbad\n");
  for (const std::string program : {"mrrun", "mrsequential"}) {
    const std::string run = program + " --overwrite -o out ";
    EXPECT_THAT(Ends(run + "sort numbers --then -D fail=3 " + kHalve, 1),
                HasSubstr("step 2 (./halve.sh), round 3: "));
    EXPECT_THAT(Ends(run + "sort -r 1 in --then sum", 1),
                testing::ContainsRegex("step 2 .sum.: .*step-1/mr-out-0:1: "));
    EXPECT_THAT(
        Ends(run + "./joined.so -r 1 mixed", 1),
        testing::ContainsRegex(
            "step 1.2 .joined., round 1: .*mr-out-0, pair 2: .*no good"));
  }
  Succeeds(
      "mrrun --overwrite -o out --skip-bad-records 1 ./joined.so -r 1 mixed");
  EXPECT_THAT(Output(), ElementsAre("a now 8 was 1", "bad was 1"));
  EXPECT_THAT(dir_.Read("out/_SKIPPED"),
              HasSubstr("step-1.1/mr-out-0, pair 2: "));
}

TEST_F(ChainsTest, AStepThatCannotStartIsRefusedBeforeTheFirstRuns) {
  const std::pair<const char*, const char*> refusals[] = {
      {"nosuchapp", "no bundled app named nosuchapp"},
      {"./missing.so", "missing.so"},
      {"./mismatched.so", "its Map takes text, but step 1 emits pairs"},
      {"wc -D colour=red", "wc has no setting colour"},
      {"pagerank -D damping=high", "-D damping must be a number"},
      {"grep", "needs -D pattern"},
      {"grep -D 'pattern=('", "pattern"},
      {"--mapper cat --reducer nosuchprogram", "nosuchprogram"},
      {"join", "takes exactly 2 inputs"},
      {"join missing.tsv", "missing.tsv"}};
  for (const std::string program : {"mrrun", "mrsequential"}) {
    for (const auto& [step, cause] : refusals) {
      const std::string error = Ends(
          program + " -o out --mapper 'touch ran; cat' in --then " + step, 1);
      EXPECT_THAT(error, HasSubstr(cause));
      EXPECT_FALSE(Exists("ran")) << step;
    }
  }
  EXPECT_THAT(Ends("mrrun wc in --then --mapper cat --reducer cat -D "
                   "mapreduce.job.reduces=5",
                   1),
              HasSubstr("use -r"));
  EXPECT_FALSE(Exists(".millrace"));
  EXPECT_THAT(Ends("mrrun wc in --then", 2),
              HasSubstr("step 2: give a PLUGIN"));
  EXPECT_THAT(Ends("mrrun wc --then sort in", 2),
              HasSubstr("step 1: no INPUT"));
  EXPECT_THAT(Ends("mrrun -o a wc in --then sort -o b", 2),
              HasSubstr("given twice"));
  EXPECT_THAT(Ends("mrrun sort - --then join - < in", 2),
              HasSubstr("named twice"));
  EXPECT_THAT(Ends("mrpipe map pagerank < in", 1), HasSubstr("several steps"));
}

TEST_F(ChainsTest, WorkersOfACoordinatorLoadTheLaterStepsThemselves) {
  Succeeds(
      "mrworker --job out -j 2 ./joined.so & "
      "mrcoordinator -o out in --then --mapper 'cut -c1-7' --then ./blue.so && "
      "wait $!");
  EXPECT_THAT(Output(), ElementsAre("a now 8 blue", "b now 1 blue"));
  Succeeds(
      "mrworker --job more & "
      "mrcoordinator -o more --mapper cat in --then wc && wait $!");
  EXPECT_THAT(SortedLines(ReadOutput(dir_.Path("more"))),
              ElementsAre("a 1", "b 2"));
}

TEST_F(ChainsTest, EmptyInputGoesThroughEveryKindOfStep) {
  dir_.Write("empty", "");
  EXPECT_THAT(
      Result(fmt::format("pagerank empty --then sort --then {}", kHalve)),
      testing::IsEmpty());
  EXPECT_TRUE(Exists("out/_SUCCESS"));
}

TEST_F(ChainsTest, TheTfIdfExampleScoresByTheFormula) {
  dir_.Write("docs/x", "mill race mill\n");
  dir_.Write("docs/y", "race\n");
  EXPECT_THAT(
      Result("./tf_idf.so docs"),
      ElementsAre(fmt::format("mill\tdocs/x\t{}", 2.0 / 3 * std::log(2.0)),
                  "race\tdocs/x\t0", "race\tdocs/y\t0"));
}

TEST_F(ChainsTest, TheComponentsExampleAgreesWithUnionFind) {
  std::mt19937 random(1);
  std::vector<int> parent(900);
  std::iota(parent.begin(), parent.end(), 0);
  const auto find = [&](int node) {
    while (parent[node] != node) node = parent[node];
    return node;
  };
  std::string edges;
  std::set<int> nodes;
  for (int i = 0; i < 500; ++i) {
    const int a = random() % parent.size();
    const int b = random() % parent.size();
    edges += fmt::format("{:03} {:03}\n", a, b);
    nodes.insert({a, b});
    const auto [low, high] = std::minmax({find(a), find(b)});
    parent[high] = low;
  }
  std::vector<std::string> expected;
  expected.reserve(nodes.size());
  for (const int node : nodes)
    expected.push_back(fmt::format("{:03}\t{:03}", node, find(node)));
  dir_.Write("edges", edges);
  EXPECT_EQ(Result("./components.so edges"), expected);
}

}  // namespace
}  // namespace millrace
