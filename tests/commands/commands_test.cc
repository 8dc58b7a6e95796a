// What scripts rely on when they run as mapper, combiner and reducer.

#include <fmt/core.h>

#include <csignal>
#include <random>

#include "commands/job_fixture.h"

namespace millrace {
namespace {

using std::string_literals::operator""s;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

class CommandsTest : public JobTest {
 protected:
  CommandsTest() { dir_.Write("in", "b\t2\na\t1\n"); }

  // Whether every process whose id is in the file "pids" ends.
  bool AllEnd() const {
    return WaitUntil([&] {
      return Shell("ps -o stat= -p \"$(xargs < pids)\" | grep -v Z || true")
          .empty();
    });
  }
  bool AwaitPids(int count) const {
    return WaitUntil([&] {
      return Shell("cat pids | wc -l") == fmt::format("{}\n", count);
    });
  }
};

TEST_F(CommandsTest, LinesPassByteForByteInKeyThenInputOrder) {
  dir_.Write("in", "b\t2\nb\n\tz\nb\t1\t\n\na b\n\ta\nb\t\n\xff\0\t\0\n"s);
  EXPECT_EQ(Output("-r 1 --split-size 4 --mapper cat --reducer cat in"),
            "\tz\n\n\ta\na b\nb\t2\nb\nb\t1\t\nb\t\n\xff\0\t\0\n"s);
}

TEST_F(CommandsTest, TheKeyEndsAtTheNthSeparator) {
  dir_.Write("in", "a,2,y\na,2,x\na,1,z\na\n");
  EXPECT_EQ(
      Output("-r 1 --separator , --key-fields 2 --mapper cat --reducer cat in"),
      "a\na,1,z\na,2,y\na,2,x\n");
}

TEST_F(CommandsTest, RunsInAShellWhereTheJobStarted) {
  dir_.Write("my script", "tr a-z A-Z\n");
  EXPECT_EQ(Output(R"(--mapper 'sh "./my script" | cut -f 1' in)"), "B\nA\n");
}

TEST_F(CommandsTest, OnlyLfAndCrlfEndALine) {
  dir_.Write("in", "b\rc\r\na\n");
  EXPECT_EQ(Output("-r 1 --mapper cat --reducer 'cat -v' in"), "a\nb^Mc\n");
  EXPECT_EQ(Output(R"(--mapper "printf 'k\t1\r\nk\t2'" --reducer sum in)"),
            "k\t3\n");
  EXPECT_EQ(Output("-r 1 --encoding raw --mapper cat --reducer cat in"),
            "a\nb\rc\r\n");
}

TEST_F(CommandsTest, OutputGetsItsLastNewlineUnlessItIsBinary) {
  EXPECT_EQ(Output("--mapper 'printf x' in"), "x\n");
  EXPECT_EQ(Output("--records fixed:4 --mapper 'printf x' in"), "x");
}

TEST_F(CommandsTest, AnEmptyPartitionRunsNoReducer) {
  EXPECT_EQ(Output("-r 7 --mapper 'echo k' --reducer 'wc -l' in"), "1\n");
}

TEST_F(CommandsTest, ACommandMayStopReadingEarly) {
  Shell("seq 500000 > in");
  EXPECT_EQ(Output("--split-size 1G --mapper 'head -1' in"), "1\n");
  EXPECT_EQ(Output("-r 1 --mapper cat --reducer 'head -2' in"), "1\n10\n");
  EXPECT_EQ(Output("--split-size 1G --mapper 'exec <&-; yes | head -1' in"),
            "y\n");
  EXPECT_THAT(log_, Not(HasSubstr("Broken pipe")));
}

TEST_F(CommandsTest, NoPipeDeadlocks) {
  Shell("seq 500000 > in");
  EXPECT_EQ(Output("--split-size 1G --mapper 'head -c 1048576 /dev/zero >&2; "
                   "seq 500000; cat' "
                   "-r 1 --reducer 'seq 200000 >&2; wc -l' in"),
            "1000000\n");
  EXPECT_LT(log_.size(), 10'000);
}

TEST_F(CommandsTest, AFailedAttemptCountsNowhere) {
  const std::string mapper =
      "--mapper 'cat; echo reporter:counter:g,runs,1000 >&2; mkdir once 2>&- "
      "&& exit 3; true' ";
  EXPECT_EQ(Output("-r 1 " + mapper + "--reducer cat in"), "a\t1\nb\t2\n");
  EXPECT_THAT(log_, testing::ContainsRegex("g.runs[ :=]+1,?000"));
  Shell("rmdir once");
  EXPECT_EQ(Output(mapper + "in"), "b\t2\na\t1\n");
}

TEST_F(CommandsTest, AFailureNamesTheCommandItsStatusItsInputAndItsStderr) {
  EXPECT_THAT(Failure("--mapper 'cat; seq 70000 >&2; exit 3' in"),
              AllOf(HasSubstr("mapper \"cat; seq 70000 >&2; exit 3\" exited "
                              "with status 3 on in"),
                    HasSubstr("69999\n"), Not(HasSubstr("12345"))));
  EXPECT_THAT(Failure("-r 1 --mapper cat --reducer 'kill -9 $$' in"),
              HasSubstr("was killed by signal 9 (Killed) on partition 0"));
  EXPECT_THAT(Failure("--mapper cat --combiner false --reducer cat in"),
              HasSubstr("combiner \"false\" exited with status 1 on in"));
}

TEST_F(CommandsTest, ATracebackAndItsInputAreTheLastLines) {
  dir_.Write("map.py", "import sys\nfor line in sys.stdin:\n    int(line)\n");
  const std::string log = Failure("--mapper 'python3 map.py' --reducer cat in");
  const size_t traceback = log.rfind("Traceback (most recent call last)");
  ASSERT_NE(traceback, std::string::npos) << log;
  const std::string end = log.substr(traceback);
  EXPECT_THAT(end, AllOf(HasSubstr("ValueError"), HasSubstr("status 1 on in")));
  EXPECT_LE(std::ranges::count(end, '\n'), 7) << log;
}

TEST_F(CommandsTest, ExitStatusesCanBeAllowed) {
  EXPECT_THAT(Failure("--mapper false in"), HasSubstr("status 1"));
  EXPECT_EQ(Output("--allow-exit 1,3 --mapper false in"), "");
  EXPECT_EQ(Output("--allow-exit 1,3 --mapper '(echo a; exit 3) | cat' in"),
            "a\n");
  EXPECT_THAT(Failure("--mapper 'exit 2' --allow-exit 1 in"),
              HasSubstr("status 2"));
}

TEST_F(CommandsTest, WhatASuccessfulCommandSaidShows) {
  Output("--mapper 'echo careful >&2; cat' in");
  EXPECT_THAT(log_, HasSubstr("wrote to stderr: careful"));
}

TEST_F(CommandsTest, CountersAddUpAndMalformedOnesWarn) {
  dir_.Write("report",
             "reporter:counter:g,n,40\nreporter:counter:g,n,x\nreporter:"
             "counter:g,n,-19");
  Output("--mapper 'cat report >&2; cat' -r 1 --reducer 'cat report >&2' in");
  EXPECT_THAT(log_, AllOf(testing::ContainsRegex("g.n[ :=]+42"),
                          HasSubstr("ignored \"reporter:counter:g,n,x\"")));
}

TEST_F(CommandsTest, AStatusLineReachesThePage) {
  Process job(
      dir_.path(),
      "exec mrrun --http 0 2> log --mapper 'echo reporter:status:half way >&2; "
      "until test -e go; do sleep 0.02; done' in");
  EXPECT_TRUE(WaitUntil([&] {
    return RunShell(dir_.path(),
                    "curl -s --noproxy '*' \"$(grep -o 'http://127[^ ]*' "
                    "log)status.json\" | jq -r .task_status")
               .out == "half way\n";
  }));
  dir_.Write("go", "");
  EXPECT_EQ(job.Wait(), 0);
}

TEST_F(CommandsTest, StderrLinesAndSlowReadsAreProgress) {
  // A silent task would be offered to the other worker, and start again.
  Shell("seq 30 > in");
  for (const char* work : {"for i in $(seq 30); do echo >&2; sleep 0.1; done",
                           "while read n; do sleep 0.1; done"}) {
    Output(fmt::format("--task-timeout 2s --mapper 'echo run >> runs; {}' in",
                       work));
    EXPECT_EQ(Shell("cat runs; rm runs"), "run\n") << work;
  }
}

TEST_F(CommandsTest, TheEnvironmentDescribesTheTask) {
  dir_.Write("$(touch hit) 'x", "1\n2\n");
  dir_.Write("show",
             "env | grep -E '^(map|my_|millrace_side)' | sed -E "
             "'s/(_id=[a-z]+).*/\\1/'\n");
  const std::string options = "-D 'my.set-ting=$(touch hit);' --split-size 2 ";
  Output(options + "--side-file s=in --mapper 'sh show' ./\\$*");
  EXPECT_THAT(
      SortedLines(Shell("cat out/mr-out-*1")),
      ElementsAre("map_input_file=./$(touch hit) 'x", "mapreduce_job_id=job",
                  "mapreduce_map_input_file=./$(touch hit) 'x",
                  "mapreduce_map_input_length=2", "mapreduce_map_input_start=2",
                  "mapreduce_task_attempt_id=attempt", "mapreduce_task_id=task",
                  "mapreduce_task_ismap=true", "mapreduce_task_partition=1",
                  testing::MatchesRegex("millrace_side_s=/.*/in"),
                  "my_set_ting=$(touch hit);"));
  EXPECT_THAT(Output(options + "-r 1 --mapper cat --reducer 'sh show' in"),
              AllOf(HasSubstr("ismap=false"), HasSubstr("partition=0"),
                    HasSubstr("my_set_ting")));
  Shell("test ! -e hit");
}

TEST_F(CommandsTest, AMapperSeesOneFileUnlessItIsShared) {
  Shell("mkdir d; for i in {10..49}; do echo d/$i > d/$i; done");
  EXPECT_EQ(Output("--mapper 'test \"$(cat)\" = \"$map_input_file\" && echo "
                   "ok' --reducer count d"),
            "ok\t40\n");
  EXPECT_EQ(Output("--share-mapper --mapper 'wc -l' --reducer count d"),
            "5\t8\n");
}

TEST_F(CommandsTest, BuiltInReducers) {
  dir_.Write("in", "a\t5\nb\t-2\n\na\t+7\nb\t-9\n");
  const std::string job = "-r 1 --split-size 6 --mapper cat in ";
  EXPECT_EQ(Output(job + "--reducer sum"), "a\t12\nb\t-11\n");
  EXPECT_EQ(Output(job + "--reducer min"), "a\t5\nb\t-9\n");
  EXPECT_EQ(Output(job + "--reducer max --sort -r"), "b\t-2\na\t7\n");
  EXPECT_EQ(Output(job + "--reducer count"), "\t1\na\t2\nb\t2\n");
  EXPECT_EQ(Output("-r 1 --mapper cat --combiner sum --reducer cat in"),
            "a\t12\nb\t-11\n");
  dir_.Write("in", "a\t1,5\n");
  EXPECT_THAT(Failure(job + "--reducer sum"),
              AllOf(HasSubstr("bad line on in"), HasSubstr("not \"a\t1,5\"")));
  dir_.Write("in", "big\t9223372036854775807\nbig\t1\n");
  EXPECT_EQ(Output(job + "--reducer sum"), "big\t9223372036854775808\n");
}

TEST_F(CommandsTest, ACombinerThatChangesKeysIsRegrouped) {
  Shell("seq 100 > in");
  EXPECT_THAT(
      SortedLines(Output("--split-size 50 --mapper cat --combiner \"sed "
                         "'s/.*[02468]$/even/; s/.*[0-9]$/odd/'\" "
                         "--reducer 'uniq -c | xargs -L 1' in")),
      UnorderedElementsAre("50 even", "50 odd"));
}

TEST_F(CommandsTest, OptionsThatCannotWorkAreRefused) {
  for (const auto& [options, message] :
       std::vector<std::pair<std::string, std::string>>{
           {"--reducer cat --sort -k1,1M", "--sort: cannot read"},
           {"--reducer cat --sort -k0", "--sort: cannot read"},
           {"--reducer cat --separator ab", "one byte"},
           {"--reducer cat --key-fields 1 --partition-fields 2",
            "names field 2"},
           {"--reducer sum --sort -k2,2nr", "names field 2"},
           {"--reducer sum --combiner cat", "combines by itself"},
           {"--reducer cat --combiner count", "--combiner sum"},
           {"--reducer cat --sort -k2,2 --partition-fields 1 --total-order",
            "must start with"},
           {"--key-fields 2", "--reducer"}}) {
    EXPECT_THAT(Failure("--mapper cat in " + options, 2), HasSubstr(message));
  }
  EXPECT_THAT(Failure("--mapper cat --reducer cat -D "
                      "stream.num.map.output.key.fields=2 in"),
              HasSubstr("use --key-fields"));
  const std::string one_reducer =
      "--mapper cat --reducer cat -D mapreduce.job.reduces=1 in";
  EXPECT_THAT(Failure(one_reducer), HasSubstr("use -r"));
  EXPECT_EQ(Try(one_reducer + " -r 1").status, 0);
}

TEST_F(CommandsTest, AnOpenSortKeyRunsToTheEndOfTheLine) {
  dir_.Write("rows", "a\t1\tz\nb\t1\ty\nc\t0\n");
  EXPECT_EQ(Output("-r 1 --mapper cat --reducer cat --sort -k2 rows"),
            "c\t0\nb\t1\ty\na\t1\tz\n");
}

TEST_F(CommandsTest, NumbersSortByValue) {
  const std::string sorted =
      "k\tinf\nk\t1.5e300\nk\t1001\nk\t1E+3\nk\t+4\nk\t0.5\nk\t0.00001\n"
      "k\t9e-06\nk\t0e9\nk\t-9e-06\nk\t-12e-1\nk\t-2\nk\t-Infinity\n";
  dir_.Write("sorted", sorted);
  Shell("LC_ALL=C sort sorted > in");
  for (const std::string flag : {"n", "g"}) {
    EXPECT_EQ(Output("-r 1 --mapper cat --reducer cat in --sort -k2,2r" + flag),
              sorted);
  }
}

TEST_F(CommandsTest, TheSumReducerAndTheSumAppReadNumbersAlike) {
  dir_.Write("in", "a\t 007 \n \t\na\t+1\t\n");
  EXPECT_EQ(Output("sum in"), "a\t8\n");
  EXPECT_EQ(Output("--mapper cat --reducer sum in"), "a\t8\n");
}

TEST_F(CommandsTest, ATableReachesItsMapperWhole) {
  Shell("(echo n; seq 1000000) | tee n.csv > N.TSV");
  for (const std::string file :
       {"n.csv", "N.TSV", "- < n.csv", "n.csv --split-size 1M"}) {
    EXPECT_EQ(
        Output("--mapper \"tail -n +2 | sed 's/.*/rows/'\" --reducer count " +
               file),
        "rows\t1000000\n");
  }
  Shell(R"((echo a,b; yes $'1,"two\nlines"' | head -n 2000) > quoted.csv)");
  dir_.Write("rows.py",
             "import csv, sys\nfor row in csv.DictReader(sys.stdin): "
             "print(row['a'])\n");
  EXPECT_EQ(Output("--split-size 1000 --mapper 'python3 rows.py' --reducer "
                   "count quoted.csv"),
            "1\t1000\n");
  Shell(
      "mkdir d; for i in {10..49}; do printf 'head\\nrow\\n' > d/$i.csv; done");
  EXPECT_EQ(Output("--share-mapper --mapper 'tail -n +2' --reducer count d"),
            "row\t40\n");
}

TEST_F(CommandsTest, AScriptEditedDuringTheJobFailsIt) {
  dir_.Write("map.sh", "cat\n");
  EXPECT_THAT(
      Failure("--mapper 'sh map.sh' --reducer 'cat; echo cat >> map.sh' in"),
      HasSubstr("map.sh: the file changed"));
}

TEST_F(CommandsTest, AFileSizeLimitIsAWriteError) {
  EXPECT_EQ(Try("--mapper 'seq 200000' in", "ulimit -f 100;").status, 1);
  EXPECT_THAT(log_, HasSubstr("File too large"));
}

TEST_F(CommandsTest, BackgroundProcessesEndWithTheAttempt) {
  EXPECT_EQ(Output("--mapper 'sleep 600 > /dev/null & echo $! > pids; (sleep "
                   "0.1; echo late) & echo early' in"),
            "early\nlate\n");
  EXPECT_TRUE(AllEnd());
  EXPECT_THAT(Failure("--mapper 'sleep 600 & echo $! > pids' in"),
              HasSubstr("left a background process"));
  EXPECT_TRUE(AllEnd());
}

TEST_F(CommandsTest, AWholePipelineEndsWhenItsWorkerIsKilled) {
  dir_.Write("stay",
             "trap '' TERM HUP PIPE IO; echo $$ >> pids; exec sleep 600\n");
  dir_.Write("pids", "");
  Process coordinator(
      dir_.path(),
      "exec mrcoordinator --mapper 'if mkdir once; then echo $PPID > worker; "
      "sh stay | sh stay; fi; cat' in");
  Process worker(dir_.path(), "exec mrworker");
  ASSERT_TRUE(AwaitPids(2));
  kill(std::stoi(dir_.Read("worker")), SIGKILL);
  EXPECT_TRUE(AllEnd());
  EXPECT_EQ(coordinator.Wait(), 0) << coordinator.err();
  EXPECT_EQ(ReadOutput(dir_.path()), "b\t2\na\t1\n");
}

TEST_F(CommandsTest, AWorkerWithAPluginRunsNoCommands) {
  const Process coordinator(dir_.path(),
                            "exec mrcoordinator --mapper 'touch ran' in");
  EXPECT_NE(RunShell(dir_.path(), "mrworker wc").status, 0);
  Shell("test ! -e ran");
}

TEST_F(CommandsTest, TheExamplesGiveTheirExpectedOutput) {
  for (const char* name : {"word_count", "log_report", "sessions", "join"}) {
    Shell(
        fmt::format("e='{}/examples/commands/{}'; \"$e/run.sh\" -r 2 "
                    "--split-size 90 --overwrite \"$e/input\" &&"
                    "LC_ALL=C sort mr-out-* | diff - \"$e/expected.txt\" >&2",
                    MILLRACE_SOURCE_DIR, name));
  }
}

// A job with random lines and options, beside sort(1) on the same key.
class GeneratedJobTest : public JobTest,
                         public testing::WithParamInterface<int> {
 protected:
  int Below(int limit) { return static_cast<int>(random_() % limit); }
  std::string OneOf(const std::vector<std::string>& choices) {
    return choices[random_() % choices.size()];
  }

  void WriteInput(const std::string& separator) {
    const std::vector<std::string> fields = {"",
                                             "a",
                                             "ab",
                                             "a!",
                                             "B",
                                             "\1",
                                             "a\2",
                                             "a\3",
                                             "\xfe",
                                             "\xff",
                                             "é",
                                             "0",
                                             "-0",
                                             "7",
                                             "007",
                                             "10",
                                             "-3",
                                             "-30",
                                             "2.5",
                                             "2.50",
                                             ".5",
                                             "-.25",
                                             "1e",
                                             "-",
                                             std::string(30, '9'),
                                             std::string(260, '1')};
    for (const char* name : {"in/1", "in/2", "in/3"}) {
      std::string text;
      for (int line = Below(400); line > 0; --line) {
        for (int field = Below(5); field > 0; --field)
          text += OneOf(fields) + separator;
        text += OneOf(fields) + '\n';
      }
      dir_.Write(name, text);
    }
  }

  std::string RandomOrder(int key_fields) {
    std::string order;
    for (int i = Below(3); i > 0; --i) {
      const int first = 1 + Below(key_fields);
      order += fmt::format("-k{}{},{}{} ", first, OneOf({"", "", ".2"}),
                           first + Below(key_fields - first + 1),
                           OneOf({"", "n", "r", "nr"}));
    }
    return order;
  }

  std::mt19937 random_{static_cast<unsigned>(GetParam())};
};

TEST_P(GeneratedJobTest, AgreesWithAShellPipeline) {
  const std::string separator = OneOf({"\t", ",", " "});
  WriteInput(separator);
  const int key_fields = 1 + Below(3);
  const std::string order = RandomOrder(key_fields);
  const std::string mapper = OneOf({"cat", "tr a B", "sed p"});
  const std::string reducer =
      fmt::format("cut -d \"{}\" -f 1-{} | uniq -c", separator, key_fields);
  const auto pipeline = [&](const std::string& last) {
    return Shell(fmt::format(
        "export LC_ALL=C; cat in/* | {} | sort -s -t '{}' {} -k1,{} | {}",
        mapper, separator, order, key_fields, last));
  };
  const std::string job = fmt::format(
      "in --split-size {} --separator '{}' --key-fields {} --sort '{}' "
      "--mapper '{}' {} ",
      2000 + Below(20'000), separator, key_fields, order, mapper,
      OneOf({"", "--combiner cat"}));
  SCOPED_TRACE(job);
  const std::string sorted = pipeline("cat");
  EXPECT_EQ(Output(job + "-r 1 --reducer cat", "LC_ALL=C"), sorted);
  EXPECT_EQ(Output(job + "-r 3 --total-order --reducer cat", "LC_ALL=C"),
            sorted);
  EXPECT_EQ(SortedLines(Output(
                job + "-r 3 --partition-fields 1 --reducer '" + reducer + "'",
                "LC_ALL=C")),
            SortedLines(pipeline(reducer)));
  // No first field is in two partitions.
  EXPECT_EQ(Shell(fmt::format(
                "export LC_ALL=C; for f in out/mr-out-*; do cut -c 9- $f | cut "
                "-d '{}' -f 1 | sort -u; done | sort | uniq -d",
                separator)),
            "");
}

INSTANTIATE_TEST_SUITE_P(Seeds, GeneratedJobTest, testing::Range(0, 16));

}  // namespace
}  // namespace millrace
