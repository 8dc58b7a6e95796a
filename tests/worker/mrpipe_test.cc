// mrpipe as a real process.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "absl/strings/escaping.h"
#include "base/log.h"
#include "support/process.h"

namespace millrace {
namespace {

using ::testing::HasSubstr;

class MrpipeTest : public ::testing::Test {
 protected:
  // $P is the folder of the test plugins.
  Finished Run(const std::string& script) const {
    return RunShell(dir_.path(),
                    "set -eo pipefail; P='" WORKER_TEST_PLUGINS "'\n" + script);
  }

  std::string Output(const std::string& script) const {
    const Finished run = Run(script);
    EXPECT_EQ(run.status, 0) << script << "\n" << run.err;
    return run.out;
  }

  void ExpectFailure(const std::string& script, const std::string& why) const {
    const Finished run = Run(script);
    EXPECT_EQ(run.status, 1) << script;
    EXPECT_THAT(run.err, HasSubstr(why));
  }

  const TempDir dir_;
};

TEST_F(MrpipeTest, MapCombinesAndReduceSorts) {
  EXPECT_EQ(Output("echo b a b | mrpipe map wc | sort"), "a\t1\nb\t2\n");
  EXPECT_EQ(Output(R"(printf 'b\t2\na\t1\r\nb\t5' | mrpipe reduce wc)"),
            "a 1\nb 7\n");
  EXPECT_EQ(Output("mrpipe map wc | mrpipe reduce wc"), "");
}

TEST_F(MrpipeTest, AnyBytesSurviveAShuffleByTheFirstField) {
  const std::string pieces[] = {"\t", "\n",   "\r",           "\\",     "t",
                                "x",  "\xff", "\xef\xbb\xbf", "\u00e9", {'\0'}};
  std::mt19937 random(1);
  const auto some_hex = [&] {
    std::string bytes;
    for (size_t n = random() % 5; n > 0; --n) bytes += pieces[random() % 10];
    return absl::BytesToHexString(bytes);
  };
  std::string input;
  for (int i = 0; i < 20'000; ++i)
    input += some_hex() + " " + some_hex() + "\n";
  dir_.Write("in", input);

  const std::string lines = Output("mrpipe map $P/echo_pairs.so < in");
  EXPECT_TRUE(Printable(lines) == lines);
  std::string partitions[3];
  for (size_t start = 0, end = 0; start < lines.size(); start = end) {
    end = lines.find('\n', start) + 1;
    const std::string line = lines.substr(start, end - start);
    partitions[std::hash<std::string>()(line.substr(0, line.find('\t'))) % 3] +=
        line;
  }
  std::string result;
  for (const std::string& partition : partitions) {
    dir_.Write("partition", partition);
    result += Output("mrpipe reduce --memory 64K $P/echo_pairs.so < partition");
  }
  Output("mrsequential $P/echo_pairs.so in");
  EXPECT_EQ(SortedLines(result).size(), 20'000);
  EXPECT_TRUE(SortedLines(result) == SortedLines(ReadOutput(dir_.path())));
}

TEST_F(MrpipeTest, EscapesFinalOutputOnlyOnRequest) {
  const std::string job =
      R"(printf 'caf\351\n' | mrpipe map sort | mrpipe reduce sort)";
  EXPECT_EQ(Output(job), "caf\xe9\n");
  EXPECT_EQ(Output(job + " --escape"), "caf\\xe9\n");
}

TEST_F(MrpipeTest, RunsEveryShapeOfPlugin) {
  EXPECT_EQ(Output(R"(printf 'one\ntwo\n' | mrpipe map -D pattern=w grep)"),
            "two\n");
  EXPECT_EQ(Output(R"(printf 'a\na\n' | mrpipe map --name f.txt indexer |
                      mrpipe reduce indexer)"),
            "a 1 f.txt\n");
  EXPECT_EQ(Output(R"({ printf 'k\tright\n' | mrpipe map --input 2 join
                        printf 'k\tleft\n' | mrpipe map --input 1 join
                      } | mrpipe reduce join)"),
            "k\tleft\tright\n");
}

TEST_F(MrpipeTest, KeepsWhatAPluginPrintsOutOfThePairs) {
  const Finished run = Run("echo print | mrpipe map $P/obedient.so");
  EXPECT_EQ(run.out, "print\t\n");
  EXPECT_EQ(run.err, "noise\n");
}

TEST_F(MrpipeTest, FailsWithTheCause) {
  ExpectFailure(R"(printf 'a\t1\nb\tx\n' | mrpipe reduce wc)", "stdin:2: ");
  for (const std::string bad : {R"(\q)", R"(\x4)", R"(\x4g)", R"(\)"}) {
    ExpectFailure(fmt::format("echo '{}' | mrpipe reduce sort", bad),
                  "a backslash starts no escape");
  }
  ExpectFailure(R"(printf 'k\tv\t3\n' | mrpipe reduce join)",
                "number of an input");
  ExpectFailure("mrpipe reduce grep", "has no Reduce");
  ExpectFailure("mrpipe map join", "--input 1 to 2");
  ExpectFailure("echo segv | mrpipe map $P/obedient.so", "SIGSEGV");
  ExpectFailure("echo exit | mrpipe map $P/obedient.so", "called exit()");
  ExpectFailure("echo a | mrpipe map wc > /dev/full", "No space left");
  EXPECT_EQ(Run("mrpipe map").status, 2);
}

}  // namespace
}  // namespace millrace
